package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // the auth providers that kubectl has, oidc among them
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// kubeconfigFlags are kubectl's flags for choosing a cluster.
type kubeconfigFlags struct {
	rules     *clientcmd.ClientConfigLoadingRules
	overrides clientcmd.ConfigOverrides
}

// addKubeconfigFlags leaves out -n, whose meaning differs between commands.
func addKubeconfigFlags(command *cobra.Command) *kubeconfigFlags {
	k := &kubeconfigFlags{rules: clientcmd.NewDefaultClientConfigLoadingRules()}
	k.rules.MigrationRules = nil // preroll writes nothing.
	command.Flags().StringVar(&k.rules.ExplicitPath, "kubeconfig", "", "the kubeconfig `FILE` (default $KUBECONFIG, or ~/.kube/config)")
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ClusterOverrideFlags.APIServer.LongName = "api-server" // --server is a preroll server.
	names.ContextOverrideFlags.Namespace.LongName = ""
	names.AuthOverrideFlags.Username.LongName = ""
	names.AuthOverrideFlags.Password.LongName = ""
	clientcmd.BindOverrideFlags(&k.overrides, command.Flags(), names)
	return k
}

// load returns the chosen cluster and its context's namespace, or a nil config
// if there is neither a kubeconfig nor a pod's service account.
func (k *kubeconfigFlags) load() (config *rest.Config, namespace string, err error) {
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(k.rules, &k.overrides)
	config, err = loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) && k.rules.ExplicitPath == "" {
		return nil, "", nil
	}
	if err == nil {
		namespace, _, err = loader.Namespace()
	}
	if err != nil {
		return nil, "", fmt.Errorf("reading the kubeconfig: %w\n  fix: correct it, or choose a cluster with --kubeconfig and --context", err)
	}
	return config, namespace, nil
}

func checkNamespace(name string) error {
	if name != "" && len(validation.IsDNS1123Label(name)) > 0 {
		return fmt.Errorf("%q is not a namespace name: it takes lower-case letters, digits and dashes", strings.ToValidUTF8(name, "?"))
	}
	return nil
}

// namesCluster reports whether a flag asks for a cluster.
func (k *kubeconfigFlags) namesCluster() bool {
	return k.rules.ExplicitPath != "" || k.overrides.CurrentContext != "" || k.overrides.Context.Cluster != "" || k.overrides.ClusterInfo.Server != ""
}

// loadContext returns the cluster of a context, which must exist.
func (k *kubeconfigFlags) loadContext(name string) (*rest.Config, error) {
	chosen := *k
	chosen.overrides.CurrentContext = name
	config, _, err := chosen.load()
	if err == nil && config == nil {
		err = fmt.Errorf("there is no kubeconfig for the context %s\n  fix: set KUBECONFIG, or use --offline to compare with the base alone", name)
	}
	return config, err
}
