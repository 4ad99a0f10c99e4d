package preroll

import (
	"github.com/preroll-dev/preroll/internal/engine"
	"github.com/preroll-dev/preroll/pipeline"
)

// NewPipeline returns every dialect and check that preroll ships, followed by
// those in config, whose zero value adds nothing. It is for a program that wires
// a proposalvalidator.Service to stores of its own.
func NewPipeline(config pipeline.Config) (*pipeline.Pipeline, error) { return engine.Extend(config) }
