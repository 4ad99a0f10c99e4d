package repository

import (
	"github.com/preroll-dev/preroll/internal/app/discover"
	"github.com/preroll-dev/preroll/internal/app/discover/argocd"
	"github.com/preroll-dev/preroll/internal/app/discover/flux"
)

func syncTools() []discover.Tool {
	return []discover.Tool{
		// One line for each sync tool.
		argocd.Tool{}, flux.Tool{},
	}
}
