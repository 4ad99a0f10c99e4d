package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"go.yaml.in/yaml/v2"
)

const (
	// maxIndexBytes holds about 50,000 versions, at 1.3 kB each.
	maxIndexBytes = 64 << 20
	// maxIndexValues bounds the parser's tree, at about 200 bytes for each value.
	// An index has a separator in every 20 bytes.
	maxIndexValues = 4_000_000
)

// index has the URL of each version of each chart.
type index map[string]map[string]string

// indexedChart fetches from a repository that has an index.yaml.
func (c *Client) indexedChart(ctx context.Context, repository *url.URL, name, wanted string) (packed, error) {
	source, client := display(repository.String()), c.credentials.clientFor(repository)
	base := *repository.JoinPath("index.yaml")
	base.User = nil // The client has it.
	charts, err := c.indexes.get(ctx, c, repository.String(), func() (index, error) { return readIndex(ctx, client, &base, source) })
	if err != nil {
		return packed{}, err
	}
	if len(charts[name]) == 0 {
		return packed{}, &Error{Source: source, Cause: "the repository has no chart named " + name, Fix: "correct the name, or publish the chart first"}
	}
	versions := slices.Sorted(maps.Keys(charts[name]))
	version := highest(versions, wanted)
	if version == "" {
		return packed{}, noSuchVersion(source, name, wanted, versions)
	}
	link, err := url.Parse(charts[name][version])
	if err != nil {
		return packed{}, unavailable(source, "its index gives no valid URL for the chart "+name, "make the index anew with `helm repo index`")
	}
	address := base.ResolveReference(link)
	if !link.IsAbs() && link.Host == "" && link.RawQuery == "" {
		address.RawQuery = base.RawQuery
	}
	data, err := download(ctx, client, address, source, maxArchiveBytes)
	if errors.Is(err, errTooLarge) {
		err = tooLarge(source, name)
	}
	return packed{version, data}, err
}

func readIndex(ctx context.Context, client *http.Client, address *url.URL, source string) (index, error) {
	data, err := download(ctx, client, address, source, maxIndexBytes)
	values := 0
	for _, separator := range []string{"\n", "\r", ",", "- "} {
		values += bytes.Count(data, []byte(separator))
	}
	if errors.Is(err, errTooLarge) || values > maxIndexValues {
		return nil, unavailable(source, fmt.Sprintf("its index is past the limit of %d MiB or %d values", maxIndexBytes>>20, maxIndexValues), "take the chart from an OCI registry, or keep a copy in the repository")
	} else if err != nil {
		return nil, err
	}
	var file struct {
		Entries map[string][]struct {
			Version string   `yaml:"version"`
			URLs    []string `yaml:"urls"`
		} `yaml:"entries"`
	}
	if yaml.Unmarshal(data, &file) != nil || file.Entries == nil { // A page that asks to log in gets here too.
		return nil, unavailable(source, "its index.yaml is no index of charts", "check the URL, and the credentials in `helm repo add`")
	}
	charts := index{}
	for name, entries := range file.Entries {
		charts[name] = map[string]string{}
		for _, entry := range slices.Backward(entries) {
			if len(entry.URLs) > 0 {
				charts[name][entry.Version] = entry.URLs[0]
			}
		}
	}
	return charts, nil
}
