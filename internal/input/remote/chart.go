package remote

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// maxArchiveBytes is far above any chart that can be installed: Helm stores a
// release, without its dependencies, packed in a Secret of 1 MiB.
const maxArchiveBytes = 32 << 20

// Archive is a packed chart.
type Archive struct {
	// Name is the chart's name and version, for messages.
	Name string
	// Digest is the SHA-256 of Data, in hexadecimal.
	Digest string
	Data   []byte
}

// Chart returns the highest version of a chart that fits. The repository is an
// HTTP URL, an OCI one with or without oci://, or @NAME of one that Helm knows.
// An OCI URL may end in the chart's name instead, and its version may be a digest.
func (c *Client) Chart(ctx context.Context, repository, name, version string) (*Archive, error) {
	address, err := c.chartRepository(repository)
	if err != nil {
		return nil, err
	}
	key := keyOf("chart", address.String(), name, version)
	return c.charts.get(ctx, c, key, func() (*Archive, error) {
		label := cmp.Or(name, address.Path[strings.LastIndex(address.Path, "/")+1:])
		known := c.cache.recall(key)
		kept := &Archive{label + "@" + known.Version, known.Digest, c.cache.read("charts", known.Digest)}
		intact := digestOf(kept.Data) == kept.Digest
		if intact && (isExact(version) || known.isRecent()) {
			return kept, nil
		}
		fetch := c.indexedChart
		if address.Scheme == "oci" {
			fetch = c.registryChart
		}
		var found packed
		err := c.online(display(address.String()), func(ctx context.Context) (err error) {
			found, err = fetch(ctx, address, name, version)
			return err
		})
		if intact && isOffline(err) {
			return kept, nil
		} else if err != nil {
			return nil, err
		}
		digest := digestOf(found.data)
		c.cache.write("charts", digest, found.data)
		c.cache.remember(key, record{Digest: digest, Version: found.version})
		return &Archive{label + "@" + found.version, digest, found.data}, nil
	})
}

// packed is a chart as it was downloaded.
type packed struct {
	version string
	data    []byte
}

func (c *Client) chartRepository(repository string) (*url.URL, error) {
	if alias, ok := strings.CutPrefix(strings.Replace(repository, "alias:", "@", 1), "@"); ok {
		if repository = c.credentials.urlOf(alias); repository == "" {
			return nil, unavailable("@"+alias, "Helm has no repository of that name on this machine", "write the repository's URL, or run `helm repo add`")
		}
	}
	full := strings.TrimRight(strings.TrimSpace(repository), "/")
	if !strings.Contains(full, "://") {
		full = "oci://" + full
	}
	address, err := url.Parse(full)
	switch {
	case err != nil || address.Hostname() == "" || address.Scheme == "file" || !hostName.MatchString(address.Host):
		return nil, &Error{Source: display(repository), Cause: "it is no URL of a chart repository", Fix: "write it as https://HOST/PATH or oci://HOST/PATH"}
	case !slices.Contains([]string{"https", "http", "oci"}, address.Scheme):
		return nil, unavailable(display(repository), "its scheme needs a Helm plugin, and preroll runs none", "keep a copy of the chart in the repository")
	}
	return address, nil
}

// isExact reports whether a version always stands for the same content, as a
// published version is meant to.
func isExact(version string) bool {
	_, err := semver.StrictNewVersion(strings.TrimPrefix(version, "v"))
	return err == nil || strings.HasPrefix(version, "sha256:")
}

// highest picks a version as Helm does: the one that is spelt the same, or else
// the highest in the range. It is "" if none fits.
func highest(versions []string, wanted string) (best string) {
	if slices.Contains(versions, wanted) {
		return wanted
	}
	constraint, err := semver.NewConstraint(cmp.Or(wanted, "*"))
	if err != nil {
		return ""
	}
	var top *semver.Version
	for _, text := range versions {
		if version, err := semver.NewVersion(text); err == nil && constraint.Check(version) && (top == nil || version.GreaterThan(top)) {
			best, top = text, version
		}
	}
	return best
}

func noSuchVersion(source, name, wanted string, versions []string) *Error {
	fix := "correct the version, or publish it first"
	if newest := highest(versions, ""); newest != "" {
		fix += "; the newest is " + newest
	}
	return &Error{Source: source, Cause: fmt.Sprintf("the chart %s has no version %s", name, cmp.Or(wanted, "that is released")), Fix: fix}
}

func tooLarge(source, name string) *Error {
	return &Error{Source: source, Cause: fmt.Sprintf("the archive of the chart %s is larger than the limit of %d MiB", name, maxArchiveBytes>>20), Fix: "list what its templates do not need in .helmignore"}
}

func isRange(version string) bool {
	_, err := semver.NewConstraint(cmp.Or(version, "*"))
	return err == nil
}
