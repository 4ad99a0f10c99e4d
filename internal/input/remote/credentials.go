package remote

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"go.yaml.in/yaml/v2"
	"oras.land/oras-go/v2/registry/remote/auth"
)

// credentials are the user's, read when they are first needed.
type credentials struct {
	plain        *http.Transport
	repositories func() ([]*repository, error)
	registries   func() auth.CredentialFunc
	tokens       auth.Cache

	mu         sync.Mutex
	transports []*http.Transport
}

// repository is an entry of Helm's repositories.yaml.
type repository struct {
	Name     string `yaml:"name"`
	URL      string `yaml:"url"`
	Username string `yaml:"username"`
	Password string `yaml:"password"`
	CertFile string `yaml:"certFile"`
	KeyFile  string `yaml:"keyFile"`
	CAFile   string `yaml:"caFile"`
	Insecure bool   `yaml:"insecure_skip_tls_verify"`

	address   *url.URL
	transport func() (*http.Transport, error)
}

func newCredentials() *credentials {
	c := &credentials{plain: newTransport(nil), registries: sync.OnceValue(registryCredentials), tokens: auth.NewCache()}
	c.repositories = sync.OnceValues(c.readRepositories)
	return c
}

func (c *credentials) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, transport := range append(c.transports, c.plain) {
		transport.CloseIdleConnections()
	}
}

// helmFile finds one of Helm's configuration files, or is "" if there is no home.
// Helm would look in the working directory then, which is the pull request's.
func helmFile(variable, name string) string {
	if file := os.Getenv(variable); file != "" {
		return file
	}
	if folder := os.Getenv("HELM_CONFIG_HOME"); folder != "" {
		return filepath.Join(folder, name)
	}
	folder, _ := os.UserConfigDir() // It is "" on an error.
	if runtime.GOOS == "darwin" && folder != "" {
		folder = filepath.Join(filepath.Dir(folder), "Preferences")
	}
	if folder = cmp.Or(os.Getenv("XDG_CONFIG_HOME"), folder); folder == "" {
		return ""
	}
	return filepath.Join(folder, "helm", name)
}

func (c *credentials) readRepositories() (valid []*repository, err error) {
	name := helmFile("HELM_REPOSITORY_CONFIG", "repositories.yaml")
	data, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil, nil
	}
	var file struct {
		Repositories []repository `yaml:"repositories"`
	}
	if err != nil || yaml.Unmarshal(data, &file) != nil { // The decoder's error may quote a password.
		return nil, fmt.Errorf("%s cannot be read as Helm's list of repositories", name)
	}
	for _, entry := range file.Repositories {
		if entry.address, err = url.Parse(strings.TrimRight(entry.URL, "/")); err == nil {
			entry.transport = sync.OnceValues(func() (*http.Transport, error) { return c.transportFor(&entry) })
			valid = append(valid, &entry)
		}
	}
	return valid, nil
}

func (c *credentials) transportFor(entry *repository) (*http.Transport, error) {
	config := &tls.Config{InsecureSkipVerify: entry.Insecure}
	if entry.CAFile != "" {
		authorities, err := os.ReadFile(entry.CAFile)
		if err != nil {
			return nil, err
		}
		config.RootCAs = x509.NewCertPool()
		config.RootCAs.AppendCertsFromPEM(authorities)
	}
	if entry.CertFile != "" {
		pair, err := tls.LoadX509KeyPair(entry.CertFile, entry.KeyFile)
		if err != nil {
			return nil, err
		}
		config.Certificates = []tls.Certificate{pair}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.transports = append(c.transports, newTransport(config))
	return c.transports[len(c.transports)-1], nil
}

func (c *credentials) urlOf(name string) string {
	entries, _ := c.repositories() // Without the list, no name is known.
	for _, entry := range entries {
		if entry.Name == name {
			return entry.URL
		}
	}
	return ""
}

// entryFor returns the repository that holds a URL, or nil.
func entryFor(entries []*repository, address *url.URL) (nearest *repository) {
	for _, entry := range entries {
		holds := sameOrigin(entry.address, address) && strings.HasPrefix(path.Clean("/"+address.Path)+"/", entry.address.Path+"/")
		if holds && (nearest == nil || len(entry.address.Path) > len(nearest.address.Path)) {
			nearest = entry
		}
	}
	return nearest
}

// clientFor returns a client for the index and the charts of one repository. It
// chooses the credentials anew for each request, so that no redirect or link
// carries them to another host.
func (c *credentials) clientFor(repository *url.URL) *http.Client {
	return &http.Client{CheckRedirect: checkRedirect, Transport: roundTripper(func(request *http.Request) (*http.Response, error) {
		entries, err := c.repositories()
		if err != nil {
			return nil, err
		}
		entry, user := entryFor(entries, request.URL), (*url.Userinfo)(nil)
		if sameOrigin(request.URL, repository) { // A repository may keep its charts under another path.
			entry, user = cmp.Or(entryFor(entries, repository), entry), repository.User
		}
		transport := c.plain
		if entry != nil {
			if transport, err = entry.transport(); err != nil {
				return nil, err
			}
			if user = cmp.Or(user, entry.address.User); entry.Username != "" || entry.Password != "" {
				user = url.UserPassword(entry.Username, entry.Password)
			}
		}
		if user != nil {
			password, _ := user.Password()
			request = request.Clone(request.Context())
			request.SetBasicAuth(user.Username(), password)
		}
		return transport.RoundTrip(request)
	})}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }
