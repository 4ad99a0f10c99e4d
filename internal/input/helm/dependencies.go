package helm

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	sdk "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/preroll-dev/preroll/internal/input/manifest"
	"github.com/preroll-dev/preroll/internal/input/remote"
)

// maxCharts bounds the charts of one release, each alias counted. It leaves
// room for an alias for each of 300 services, with two dependencies each.
const maxCharts = 1000

// addDependencies adds what the chart declares and its charts/ folder lacks.
// Like Helm and the sync tools, it does not do the same for the dependencies.
func (r *reader) addDependencies(chart *Chart) error {
	if len(chart.parsed.Metadata.Dependencies) > maxCharts {
		return tooManyCharts(chart)
	}
	vendored := slices.Clone(chart.dependencies)
	for i, wanted := range chart.parsed.Metadata.Dependencies {
		named := func(c *Chart) bool { return c.Name() == wanted.Name }
		added := func(c *Chart) bool { return named(c) && fits(wanted.Version, c.Version()) }
		if slices.ContainsFunc(vendored, named) || slices.ContainsFunc(chart.dependencies, added) {
			continue
		}
		dependency, err := r.resolve(chart, i)
		if err != nil {
			return err
		}
		chart.dependencies = append(chart.dependencies, dependency)
	}
	return nil
}

func (r *reader) resolve(chart *Chart, index int) (*Chart, error) {
	wanted := chart.parsed.Metadata.Dependencies[index]
	folder, local := strings.CutPrefix(wanted.Repository, "file://")
	if wanted.Repository == "" {
		return nil, chart.missingDependency(index)
	}
	if !local {
		dependency, err := r.loader.Fetch(r.ctx, wanted.Repository, wanted.Name, cmp.Or(chart.lockedVersion(wanted), wanted.Version))
		switch {
		case err == nil:
			chart.hasFetched = true
			return dependency, nil
		case errors.Is(err, remote.ErrNoFetch), errors.Is(err, remote.ErrUnavailable), r.ctx.Err() != nil:
			return nil, err
		}
		if failed, ok := errors.AsType[*remote.Error](err); ok {
			return nil, fetchFault{chart.dependencyFault(index, "cannot be fetched from "+failed.Source+": "+failed.Cause, failed.Fix), failed}
		}
		return nil, chart.dependencyFault(index, "cannot be read: "+asFault(err).File+": "+asFault(err).Cause, asFault(err).Fix)
	}
	dir := path.Join(chart.dir, folder)
	if path.IsAbs(folder) || dir == ".." || strings.HasPrefix(dir, "../") {
		return nil, chart.dependencyFault(index, "is outside the repository", "give a relative path within the repository, or publish the chart to a chart repository")
	}
	dependency, err := r.open(dir)
	switch {
	case err != nil && r.ctx.Err() == nil && asFault(err).File == dir:
		return nil, chart.dependencyFault(index, fmt.Sprintf("cannot be read from %s: %s", dir, asFault(err).Cause), asFault(err).Fix)
	case err != nil:
		return nil, err
	case dependency.Name() != wanted.Name:
		return nil, chart.dependencyFault(index, fmt.Sprintf("is not in %s, which holds the chart %s", dir, dependency.Name()), "correct its name or path")
	case !fits(wanted.Version, dependency.Version()):
		return nil, chart.dependencyFault(index, fmt.Sprintf("is wanted at version %s, but %s has %s", wanted.Version, dir, dependency.Version()), "make the two versions agree")
	}
	return dependency, nil
}

// fetchFault is a fault of a chart that a repository's answer has shown, and that may pass.
type fetchFault struct {
	fault *manifest.Error
	cause *remote.Error
}

func (f fetchFault) Error() string   { return f.fault.Error() }
func (f fetchFault) Unwrap() []error { return []error{f.fault, f.cause} }

func fits(constraint, version string) bool {
	return constraint == "" || chartutil.IsCompatibleRange(constraint, version)
}

// lockedVersion is the version in Chart.lock, or "" if none there fits.
func (c *Chart) lockedVersion(wanted *sdk.Dependency) string {
	if c.parsed.Lock == nil {
		return ""
	}
	for _, locked := range c.parsed.Lock.Dependencies {
		if locked != nil && locked.Name == wanted.Name && fits(wanted.Version, locked.Version) {
			return locked.Version
		}
	}
	return ""
}

// LockError reports a Chart.lock that lacks a dependency which had to be
// resolved. Load goes by Chart.yaml then, but `helm dependency build` refuses
// the chart, and so does a sync tool that runs it.
func (c *Chart) LockError() error {
	if c.parsed.Lock == nil {
		return nil
	}
	for i, wanted := range c.parsed.Metadata.Dependencies {
		vendored := slices.ContainsFunc(c.dependencies, func(d *Chart) bool {
			return d.Name() == wanted.Name && strings.HasPrefix(d.dir, c.path("charts")+"/")
		})
		if !vendored && c.lockedVersion(wanted) == "" {
			return c.dependencyFault(i, "is not in the lock file at this version, so `helm dependency build` fails", "run `helm dependency update "+c.dir+"` and commit the lock file")
		}
	}
	return nil
}

// checkDependencies is Helm's check before it installs, and a bound on what
// aliases multiply.
func (c *Chart) checkDependencies() *manifest.Error {
	if charts, size := c.expanded(); charts > maxCharts || size > maxChartBytes {
		return tooManyCharts(c)
	}
	for i, wanted := range c.parsed.Metadata.Dependencies {
		if !slices.ContainsFunc(c.dependencies, func(d *Chart) bool { return d.Name() == wanted.Name }) {
			return c.missingDependency(i)
		}
	}
	return nil
}

// expanded counts the chart and its dependencies, and their bytes, once for each alias.
func (c *Chart) expanded() (charts, size int64) {
	uses := map[string]int64{}
	for _, wanted := range c.parsed.Metadata.Dependencies {
		uses[wanted.Name]++
	}
	charts, size = 1, int64(c.size)
	for _, dependency := range c.dependencies {
		n, bytes := dependency.expanded()
		times := max(1, uses[dependency.Name()])
		charts, size = min(charts+times*n, maxCharts+1), min(size+times*bytes, maxChartBytes+1)
	}
	return charts, size
}

func tooManyCharts(c *Chart) *manifest.Error {
	return explosive(c.path("Chart.yaml"),
		fmt.Sprintf("with its dependencies and their aliases, the chart is past the limit of %d charts or %d MiB", maxCharts, maxChartBytes>>20), "split it into several releases")
}

func (c *Chart) missingDependency(index int) *manifest.Error {
	return c.dependencyFault(index, "is missing from the charts folder", "put it there, or give its repository")
}

func (c *Chart) dependencyFault(index int, cause, fix string) *manifest.Error {
	name := "Chart.yaml"
	if _, found := c.files["requirements.yaml"]; found {
		name = "requirements.yaml"
	}
	line, _ := positionIn(c.files[name], []string{"dependencies", strconv.Itoa(index)})
	return &manifest.Error{File: c.path(name), Line: line, Cause: "the dependency " + c.parsed.Metadata.Dependencies[index].Name + " " + cause, Fix: fix}
}
