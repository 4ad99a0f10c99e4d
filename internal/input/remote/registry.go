package remote

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/errdef"
	oras "oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	logins "oras.land/oras-go/v2/registry/remote/credentials"
	"oras.land/oras-go/v2/registry/remote/errcode"
)

const (
	// maxManifestBytes is what the OCI distribution specification asks registries to accept.
	maxManifestBytes = 4 << 20
	// maxTags allows for a hundred versions a day over five years.
	maxTags = 200_000
)

// registryCredentials are those of `helm registry login`, or else of `docker login`.
func registryCredentials() auth.CredentialFunc {
	var stores []logins.Store
	// A file that cannot be read holds no login, and a public chart needs none.
	if store, err := logins.NewStore(helmFile("HELM_REGISTRY_CONFIG", "registry/config.json"), logins.StoreOptions{}); err == nil {
		stores = append(stores, store)
	}
	if store, err := logins.NewStoreFromDocker(logins.StoreOptions{}); err == nil {
		stores = append(stores, store)
	}
	return func(ctx context.Context, host string) (auth.Credential, error) {
		for _, store := range stores {
			if found, err := logins.Credential(store)(ctx, host); err == nil && found != auth.EmptyCredential {
				return found, nil
			}
		}
		return auth.EmptyCredential, nil
	}
}

// registryClient logs in where the registry says, as the protocol has it. No
// host that the registry only redirects to may ask for a login.
func (c *credentials) registryClient(plainHTTP bool) *auth.Client {
	transport := roundTripper(func(request *http.Request) (*http.Response, error) {
		if !plainHTTP && request.URL.Scheme != "https" {
			return nil, errors.New("it leads to a URL without TLS")
		}
		response, err := c.plain.RoundTrip(request)
		first := request
		for first.Response != nil {
			first = first.Response.Request
		}
		if err == nil && !sameOrigin(first.URL, request.URL) {
			response.Header.Del("Www-Authenticate")
		}
		return response, err
	})
	return &auth.Client{Client: &http.Client{Transport: transport, CheckRedirect: checkRedirect}, Cache: c.tokens, Credential: c.registries()}
}

// registryChart fetches from an OCI registry.
func (c *Client) registryChart(ctx context.Context, address *url.URL, name, wanted string) (packed, error) {
	source, reference := display(address.String()), path.Join(address.Host, address.Path, name)
	repository, err := oras.NewRepository(reference)
	if err != nil || repository.Reference.Reference != "" {
		return packed{}, &Error{Source: source, Cause: "the URL and the chart's name make no OCI reference", Fix: "write them in lower case, with the version apart"}
	}
	repository.Client = c.credentials.registryClient(false)
	found, err := pull(ctx, repository, source, wanted)
	// Like Docker, allow a registry on this machine to do without TLS.
	if ip, _ := netip.ParseAddr(address.Hostname()); errors.Is(err, http.ErrSchemeMismatch) && (ip.IsLoopback() || address.Hostname() == "localhost") {
		repository.Client, repository.PlainHTTP = c.credentials.registryClient(true), true
		found, err = pull(ctx, repository, source, wanted)
	}
	if _, explained := errors.AsType[*Error](err); err == nil || explained {
		return found, err
	}
	if answer, ok := errors.AsType[*errcode.ErrorResponse](err); ok {
		return packed{}, refused(source, answer.StatusCode, "helm registry login")
	}
	if errors.Is(err, auth.ErrBasicCredentialNotFound) {
		return packed{}, refused(source, http.StatusUnauthorized, "helm registry login")
	}
	return packed{}, unreachable(source, err)
}

func pull(ctx context.Context, repository *oras.Repository, source, wanted string) (packed, error) {
	name := path.Base(repository.Reference.Repository)
	version, err := chooseTag(ctx, repository, source, wanted)
	if err != nil {
		return packed{}, err
	}
	// A tag cannot hold a +, so Helm writes an _ instead.
	about, body, err := repository.FetchReference(ctx, strings.ReplaceAll(version, "+", "_"))
	if errors.Is(err, errdef.ErrNotFound) || errors.Is(err, errdef.ErrInvalidReference) {
		return packed{}, noSuchVersion(source, name, wanted, nil)
	} else if err != nil {
		return packed{}, err
	}
	defer func() { _ = body.Close() }()
	notChart := &Error{Source: source, Cause: name + " " + version + " is no Helm chart", Fix: "publish it with `helm push`"}
	if about.Size > maxManifestBytes {
		return packed{}, notChart
	}
	text, err := content.ReadAll(body, about)
	if err != nil {
		return packed{}, err
	}
	var manifest ocispec.Manifest
	_ = json.Unmarshal(text, &manifest) // Anything else has no layers.
	at := slices.IndexFunc(manifest.Layers, func(layer ocispec.Descriptor) bool {
		return layer.MediaType == "application/vnd.cncf.helm.chart.content.v1.tar+gzip" || layer.MediaType == "application/tar+gzip"
	})
	switch {
	case at < 0 || manifest.Layers[at].Digest.Validate() != nil:
		return packed{}, notChart
	case manifest.Layers[at].Size > maxArchiveBytes:
		return packed{}, tooLarge(source, name)
	}
	data, err := content.FetchAll(ctx, repository.Blobs(), manifest.Layers[at]) // It checks the size and the digest.
	return packed{version, data}, err
}

func chooseTag(ctx context.Context, repository *oras.Repository, source, wanted string) (string, error) {
	if isExact(wanted) || !isRange(wanted) {
		return wanted, nil
	}
	var versions []string
	err := repository.Tags(ctx, "", func(tags []string) error {
		for _, tag := range tags {
			versions = append(versions, strings.ReplaceAll(tag, "_", "+"))
		}
		if len(versions) > maxTags {
			return unavailable(source, "the chart has too many tags to choose from", "name an exact version")
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	if version := highest(versions, wanted); version != "" {
		return version, nil
	}
	return "", noSuchVersion(source, path.Base(repository.Reference.Repository), wanted, versions)
}
