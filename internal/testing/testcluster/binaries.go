package testcluster

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/lockedfile"
	"github.com/stretchr/testify/require"
)

// The programs that Binary can find or install.
const (
	Etcd              = "etcd"
	APIServer         = "kube-apiserver"
	ControllerManager = "kube-controller-manager"
	Kubectl           = "kubectl"
	Helm              = "helm"
)

const (
	kubernetesMinor = "1.34"
	setupEnvtest    = "sigs.k8s.io/controller-runtime/tools/setup-envtest@v0.25.3"
	helmCommand     = "helm.sh/helm/v4/cmd/helm@v4.2.0"
)

// Binary returns the path of one of the programs named above, installing it
// first if need be. It needs no running cluster.
func Binary(t testing.TB, name string) string {
	t.Helper()
	path, err := findBinary(name)
	require.NoError(t, err)
	return path
}

func findBinary(name string) (string, error) {
	if assets := os.Getenv("KUBEBUILDER_ASSETS"); assets != "" {
		if path, err := exec.LookPath(filepath.Join(assets, name)); err == nil {
			return path, nil
		}
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("finding a folder to install %s in: %w", name, err)
	}
	cache = filepath.Join(cache, "preroll", "kubernetes-"+kubernetesMinor)
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return "", err
	}
	// go test runs packages in parallel, each in a process of its own.
	unlock, err := lockedfile.MutexAt(filepath.Join(cache, "lock")).Lock()
	if err != nil {
		return "", err
	}
	defer unlock()

	install := installWithGo
	if _, err := exec.LookPath("micromamba"); err == nil {
		install = installWithMicromamba
	}
	dir, err := install(cache, name)
	if err != nil {
		return "", fmt.Errorf("installing %s (or set KUBEBUILDER_ASSETS to a folder that holds it): %w", name, err)
	}
	return exec.LookPath(filepath.Join(dir, name))
}

func installWithMicromamba(cache, _ string) (string, error) {
	prefix := filepath.Join(cache, "conda")
	// The marker tells a finished install from an interrupted one.
	bin, marker := filepath.Join(prefix, "bin"), filepath.Join(prefix, "complete")
	if _, err := os.Stat(marker); err == nil {
		return bin, nil
	}
	if err := os.RemoveAll(prefix); err != nil {
		return "", err
	}
	_, err := output(exec.Command("micromamba", "create", "--yes", "--quiet", "--prefix", prefix,
		"--override-channels", "--channel", "conda-forge",
		"kubernetes-server="+kubernetesMinor, "kubernetes-client="+kubernetesMinor, "etcd", "kubernetes-helm=4"))
	if err != nil {
		return "", err
	}
	return bin, os.WriteFile(marker, nil, 0o644)
}

// installWithGo needs only the Go toolchain. setup-envtest ships neither Helm
// nor the controller manager, so those two are built from source.
func installWithGo(cache, name string) (string, error) {
	bin := filepath.Join(cache, "bin")
	if _, err := exec.LookPath(filepath.Join(bin, name)); err == nil {
		return bin, nil
	}
	switch name {
	case Helm:
		_, err := goTool(cache, bin, "install", helmCommand)
		return bin, err
	case ControllerManager:
		return bin, buildControllerManager(filepath.Join(cache, "src"), bin)
	default:
		return goTool(cache, bin, "run", setupEnvtest, "use", kubernetesMinor+".x",
			"--bin-dir", filepath.Join(cache, "envtest"), "--print", "path")
	}
}

// buildControllerManager builds in a scratch module. go install refuses
// k8s.io/kubernetes, whose go.mod points at its staging modules by folder.
func buildControllerManager(src, bin string) error {
	version := kubernetesMinor + ".1"
	if err := os.MkdirAll(src, 0o755); err != nil {
		return err
	}
	goMod := "module scratch\n\ngo 1.26\n\nrequire k8s.io/kubernetes v" + version + "\n"
	if err := os.WriteFile(filepath.Join(src, "go.mod"), []byte(goMod), 0o644); err != nil {
		return err
	}
	path, err := goTool(src, bin, "list", "-mod=mod", "-m", "-f", "{{.GoMod}}", "k8s.io/kubernetes@v"+version)
	if err != nil {
		return err
	}
	upstream, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	for line := range strings.Lines(string(upstream)) {
		if module, _, ok := strings.Cut(strings.TrimSpace(line), " => ./staging/"); ok {
			goMod += fmt.Sprintf("replace %s => %[1]s v0%s\n", module, version[1:])
		}
	}
	if err := os.WriteFile(filepath.Join(src, "go.mod"), []byte(goMod), 0o644); err != nil {
		return err
	}
	_, err = goTool(src, bin, "install", "-mod=mod", "k8s.io/kubernetes/cmd/"+ControllerManager)
	return err
}

func goTool(dir, bin string, args ...string) (string, error) {
	cmd := exec.Command("go", args...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "GOBIN="+bin, "GOWORK=off")
	return output(cmd)
}

// output returns what cmd prints, or an error that holds its complaints.
func output(cmd *exec.Cmd) (string, error) {
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return "", fmt.Errorf("%s: %w\n%s%s", cmd, err, out, exit.Stderr)
	}
	return strings.TrimSpace(string(out)), err
}
