package kustomize

import (
	"fmt"
	"time"

	"github.com/preroll-dev/preroll/internal/input/manifest"
)

const (
	// maxReadBytes bounds the files of a build, as it bounds one manifest file.
	maxReadBytes = 256 << 20
	// Aliases may add to a build what they may add to one manifest file.
	aliasFactor    = 10
	aliasAllowance = 8 << 20

	// Kustomize holds up to about 100 bytes for each byte of YAML. The allowance
	// is for its schemas, and for what aliases may add.
	memoryFactor    = 100
	memoryAllowance = 256 << 20
	// buildTimeout is over three times the 90 seconds that Argo CD gives kustomize.
	buildTimeout = 5 * time.Minute
	// watchInterval lets a build overshoot by some tens of megabytes.
	watchInterval = 20 * time.Millisecond
)

// budget is what all the files of a build may ask of kustomize.
type budget struct {
	// held counts each file once, and read each time that kustomize reads it.
	held, read int
	expansion  int
	growth     growth
}

func allowedExpansion(bytes int) int { return aliasFactor*bytes + aliasAllowance }

func (b *budget) hold(file string, bytes int) error {
	if b.held += bytes; b.held > maxReadBytes {
		return tooLarge(file)
	}
	return nil
}

func (b *budget) spend(file string, c cost) error {
	if b.read += c.bytes; b.read > maxReadBytes {
		return tooLarge(file)
	}
	if b.expansion += c.expansion; b.expansion > allowedExpansion(b.read) {
		return tooExpanded(file, 0)
	}
	for _, copied := range c.copies {
		if !b.growth.apply(copied) {
			return &manifest.Error{
				File: file, Line: copied.line, Explosive: true,
				Cause: fmt.Sprintf("copies of copies multiply a field beyond the limit of %d times", maxCopies),
				Fix:   "copy no field into itself, or write the value out",
			}
		}
	}
	return nil
}

func tooLarge(file string) error {
	return &manifest.Error{File: file, Explosive: true, Cause: fmt.Sprintf("with this file the build reads more than the limit of %d MiB", maxReadBytes>>20), Fix: "split the kustomization"}
}

func tooExpanded(file string, line int) error {
	cause := fmt.Sprintf("aliases expand the input beyond the limit of %d times its size plus %d MiB", aliasFactor, aliasAllowance>>20)
	return &manifest.Error{File: file, Line: line, Explosive: true, Cause: cause, Fix: "use fewer aliases inside anchors"}
}

// runaway is the error of a build that was killed at a limit.
func runaway(file, limit string) error {
	return &manifest.Error{
		File: file, Explosive: true, Cause: "the build was given up at the limit of " + limit,
		Fix: "look for patches and replacements that feed on their own results, or split the kustomization",
	}
}
