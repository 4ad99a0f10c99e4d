package argocd

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/preroll-dev/preroll/internal/app/discover"
	"github.com/preroll-dev/preroll/internal/app/discover/argocd/appset"
	"github.com/preroll-dev/preroll/internal/base/decode"
	"github.com/preroll-dev/preroll/internal/base/redact"
	"github.com/preroll-dev/preroll/internal/input/manifest"
)

// homeOf names the cluster whose Argo CD gets a definition: that to which its
// parent applies it or, for a root, that for which its file is meant.
func homeOf(scope *discover.Scope, parent *discover.Application, file string) string {
	if parent != nil {
		return parent.Destination
	}
	return cmp.Or(scope.Installation(file), nameOfServer(scope, appset.LocalServer))
}

// nameOf gives a cluster one name, whether a destination has its name or its address.
func nameOf(scope *discover.Scope, to destination, home string) string {
	if to.Name != "" && to.Name != appset.LocalName {
		return to.Name
	}
	if server := sameServer(to.Server); server != "" && server != appset.LocalServer {
		return nameOfServer(scope, server)
	}
	return home
}

func nameOfServer(scope *discover.Scope, server string) string {
	names := discover.Memo(scope, "argocd servers", func() map[string][]string {
		byServer := map[string][]string{}
		for _, cluster := range clusters(scope) {
			byServer[cluster.Server] = append(byServer[cluster.Server], cluster.Name)
		}
		return byServer
	})[server]
	switch {
	case len(names) == 1:
		return names[0]
	case server == appset.LocalServer:
		return appset.LocalName
	}
	if address, err := url.Parse(server); err == nil && address.Host != "" {
		return address.Host + address.Path
	}
	return redact.URL(server)
}

// sameServer drops the final slash, as Argo CD does before it compares addresses.
func sameServer(address string) string { return strings.TrimRight(address, "/") }

// clusters lists those of the repository's cluster Secrets and of the project
// file, by name. The project file wins, and a rendered Secret beats a written one.
func clusters(scope *discover.Scope) []appset.Cluster {
	return discover.Memo(scope, "argocd clusters", func() []appset.Cluster {
		byName := map[string]appset.Cluster{}
		for _, secret := range slices.Concat(scope.Written("", "Secret"), scope.Labelled("", "Secret", appset.SecretTypeLabel, "cluster")) {
			if cluster, ok := clusterOf(secret); ok {
				byName[cluster.Name] = cluster
			}
		}
		for _, described := range scope.Clusters() {
			cluster := byName[described.Name]
			cluster.Name, cluster.Server = described.Name, cmp.Or(sameServer(described.Server), cluster.Server, unknownServer(described.Name))
			if described.Labels != nil {
				cluster.Labels = described.Labels
			}
			if described.Annotations != nil {
				cluster.Annotations = described.Annotations
			}
			byName[cluster.Name] = cluster
		}
		return slices.SortedFunc(maps.Values(byName), func(a, b appset.Cluster) int { return strings.Compare(a.Name, b.Name) })
	})
}

// unknownServer makes up an address, by which a template's {{server}} still leads
// back to its cluster.
func unknownServer(name string) string {
	if name == appset.LocalName {
		return appset.LocalServer
	}
	return "https://" + name + ".invalid"
}

// clusterOf reads a cluster's Secret, but never its config, which holds the credentials.
func clusterOf(secret manifest.Document) (appset.Cluster, bool) {
	if !bytes.Contains(secret.JSON, []byte(appset.SecretTypeLabel)) {
		return appset.Cluster{}, false
	}
	type fields struct {
		Name    string `json:"name"`
		Server  string `json:"server"`
		Project string `json:"project"`
	}
	object, _ := decode.Into[struct {
		Metadata   metadata `json:"metadata"`
		Data       fields   `json:"data"`
		StringData fields   `json:"stringData"`
	}](secret.JSON, false)
	read := func(plain, encoded string) string {
		decoded, err := base64.StdEncoding.DecodeString(encoded)
		if plain == "" && err == nil {
			plain = string(decoded)
		}
		if strings.HasPrefix(plain, "ENC[") { // SOPS hides it.
			return ""
		}
		return plain
	}
	delete(object.Metadata.Annotations, "kubectl.kubernetes.io/last-applied-configuration") // It holds the credentials too.
	name := cmp.Or(read(object.StringData.Name, object.Data.Name), secret.Name)
	return appset.Cluster{
		Name:    name,
		Server:  cmp.Or(sameServer(read(object.StringData.Server, object.Data.Server)), unknownServer(name)),
		Project: read(object.StringData.Project, object.Data.Project),
		Labels:  object.Metadata.Labels, Annotations: object.Metadata.Annotations,
	}, object.Metadata.Labels[appset.SecretTypeLabel] == "cluster"
}
