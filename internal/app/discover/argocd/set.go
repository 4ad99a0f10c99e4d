package argocd

import (
	"context"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/preroll-dev/preroll/internal/app/discover"
	"github.com/preroll-dev/preroll/internal/app/discover/argocd/appset"
	"github.com/preroll-dev/preroll/internal/base/decode"
	"github.com/preroll-dev/preroll/internal/input/manifest"
	"github.com/preroll-dev/preroll/pkg/plan"
)

// applicationSet has the fields of an ApplicationSet that matter outside appset.
type applicationSet struct {
	Spec struct {
		Template   application `json:"template"`
		SyncPolicy struct {
			ApplicationsSync string `json:"applicationsSync"`
		} `json:"syncPolicy"`
	} `json:"spec"`
}

func defineSet(defined *discover.Application, namespace string) {
	set, _ := decode.Into[applicationSet](defined.Definition.JSON, false) // Generate reports the faults.
	defined.Generator, defined.Cascades, defined.Namespace = true, true, namespace
	defined.Prunes = !slices.Contains([]string{"create-only", "create-update"}, set.Spec.SyncPolicy.ApplicationsSync)
	defined.Render = func(ctx context.Context, scope *discover.Scope) (discover.Output, error) {
		output, err := generate(ctx, scope, defined.Definition)
		if len(output.Missing) > 0 {
			nameFolders(ctx, scope, &set.Spec.Template)
		}
		return output, err
	}
}

func generate(ctx context.Context, scope *discover.Scope, set manifest.Document) (discover.Output, error) {
	result, err := appset.Generate(ctx, set, appset.Inputs{
		Files: func(ctx context.Context, repoURL, revision, dir string) (fs.FS, error) {
			files, err := scope.Source(ctx, repoURL, revision, dir)
			if cause, is := unrenderableCause(err); is {
				return nil, &appset.Unavailable{Cause: cause}
			}
			return files, err
		},
		Clusters: func() []appset.Cluster { return clusters(scope) },
		Option: func(name string) bool {
			return slices.Contains(configured(scope, "argocd-cmd-params-cm", name), "true")
		},
	})
	output := discover.Output{Missing: result.Unavailable}
	for _, data := range result.Applications {
		documents, err := manifest.Parse(set.Origin.File(), data)
		if err != nil {
			return output, err
		}
		document := documents[0]
		document.Origin = document.Origin.Traced(set.Origin.File(), func(field manifest.Printed) (string, int, int) {
			location := set.Origin.Location(templateField(set, field.Field()))
			file, line, column := location.File, location.Line, location.Column
			return file, line, column
		})
		output.Documents = append(output.Documents, document)
	}
	return output, err
}

// templateField is the field of an ApplicationSet from which one of its Applications' comes.
func templateField(set manifest.Document, field plan.FieldPath) plan.FieldPath {
	inTemplate := plan.FieldPath("spec.template").Join(field)
	if !set.Origin.Has(inTemplate) && set.Origin.Has("spec.templatePatch") {
		return "spec.templatePatch"
	}
	return inTemplate
}

// nameFolders tells the Scope of the folders that Applications would read if they
// could be generated, so that a change to one is reported as not checked.
func nameFolders(ctx context.Context, scope *discover.Scope, template *application) {
	for _, s := range (&applicationRender{application: template}).sources() {
		dir, _, isTemplated := strings.Cut(s.Path, "{{")
		if isTemplated {
			dir, _ = path.Split(dir)
		}
		dir = path.Clean(dir)
		// Only a folder of this repository can change, so no other is worth a fetch.
		if _, err := fs.Stat(scope.Files(), dir); err == nil && s.Path != "" && !strings.Contains(s.RepoURL, "{{") {
			_, _ = scope.Source(ctx, s.RepoURL, "", dir)
		}
	}
}
