package stores

import (
	"bytes"
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/preroll-dev/preroll/internal/base/decode"
	"github.com/preroll-dev/preroll/internal/base/redact"
)

// installPart is what one object says about the installation.
type installPart struct {
	// instance is set for a controller's Deployment, and plugins for its ConfigMap.
	instance *Instance
	plugins  map[string][]string
}

func configMapKey(namespace, name string) Key {
	return Key{Kind: "ConfigMap", Namespace: namespace, Name: name}
}

// recognise returns nil for all but the few objects that install a controller.
func (c *Catalog) recognise(o *Object, head *envelope, document []byte) *installPart {
	for _, controller := range c.controllers {
		switch p := controller.Product; {
		case p == nil:
		case o.Key == deploymentKey(o.Key.Namespace, o.Key.Name):
			if instance := p.instanceIn(o, document); instance != nil {
				return &installPart{instance: instance}
			}
		case p.Plugins != nil && o.Key == configMapKey(o.Key.Namespace, p.PluginConfigMap):
			return &installPart{plugins: p.pluginsIn(head)}
		}
	}
	return nil
}

// Instance returns the copy of a controller that a Deployment runs, if it runs one.
func (o *Object) Instance() (Instance, bool) {
	installs := o.notes().installs
	if installs == nil || installs.instance == nil {
		return Instance{}, false
	}
	return *installs.instance, true
}

// Installs reports whether the object is a controller's Deployment or its ConfigMap of plugins.
func (o *Object) Installs() bool { return o.notes().installs != nil }

// pluginsIn returns nil where the data cannot be read. A stored ConfigMap without
// data may have been read as metadata alone.
func (p *Product) pluginsIn(head *envelope) map[string][]string {
	var data map[string]string
	if head.Data == nil && head.Metadata.ResourceVersion != "" || head.Data != nil && decode.Unmarshal(head.Data, &data) != nil {
		return nil
	}
	plugins, err := p.Plugins(data)
	if err != nil {
		return nil
	}
	return plugins
}

// MayInstall is false for nearly every document that is no part of a controller's
// installation, and costs far less than decoding it.
func (c *Catalog) MayInstall(kind, name string, document []byte) bool {
	return slices.ContainsFunc(c.controllers, func(controller *Controller) bool {
		p := controller.Product
		return p != nil && (kind == "Deployment" && p.namesImage(document) || kind == "ConfigMap" && name == p.PluginConfigMap)
	})
}

func (p *Product) namesImage(document []byte) bool {
	return slices.ContainsFunc(p.Images, func(image string) bool { return bytes.Contains(document, []byte(image)) })
}

func (p *Product) instanceIn(o *Object, document []byte) *Instance {
	if !p.namesImage(document) { // This spares every other Deployment a second decoding.
		return nil
	}
	var deployment struct {
		Spec struct {
			Template struct {
				Spec struct {
					Containers []corev1.Container `json:"containers"`
				} `json:"spec"`
			} `json:"template"`
		} `json:"spec"`
	}
	if decode.Unmarshal(document, &deployment) != nil {
		return nil // Its kind reports what is wrong with it.
	}
	for _, container := range deployment.Spec.Template.Spec.Containers {
		withoutDigest, _, _ := strings.Cut(container.Image, "@")
		if name, tag, _ := strings.Cut(path.Base(withoutDigest), ":"); slices.Contains(p.Images, name) {
			return &Instance{
				Product: p.Name, Namespace: o.Key.Namespace, Name: o.Key.Name, Flags: p.flagsOf(container),
				Release: cmp.Or(releaseIn(tag), releaseIn(o.Labels["app.kubernetes.io/version"])),
			}
		}
	}
	return nil
}

var releasePattern = regexp.MustCompile(`^v?(\d{1,4})\.(\d{1,4})(\.\d{1,4})?(?:$|[-+_])`)

// releaseIn gives 1.9.1 for v1.9.1-rc2, and "" for a tag such as latest.
func releaseIn(tag string) string {
	parts := releasePattern.FindStringSubmatch(tag)
	if parts == nil {
		return ""
	}
	return parts[1] + "." + parts[2] + parts[3]
}

// minorOf returns a version's first two numbers.
func minorOf(version string) (numbers [2]int) {
	major, rest, _ := strings.Cut(strings.TrimPrefix(version, "v"), ".")
	numbers[0], _ = strconv.Atoi(major) // What is no number counts as 0.
	if end := strings.IndexFunc(rest, func(r rune) bool { return r < '0' || r > '9' }); end >= 0 {
		rest = rest[:end]
	}
	numbers[1], _ = strconv.Atoi(rest)
	return numbers
}

// flagsOf reads arguments as Go's flag and pflag do. It returns nil if it cannot
// tell what the controller is given: a snapshot has masked the arguments, a shell
// builds them, or a value comes from a variable, which no report may show.
func (p *Product) flagsOf(container corev1.Container) map[string][]string {
	flags := map[string][]string{}
	for words := slices.Concat(container.Command, container.Args); len(words) > 0; words = words[1:] {
		word := words[0]
		if redact.IsDigest(word) || word == "-c" || strings.HasPrefix(word, "$(") {
			return nil
		}
		name, value, hasValue := strings.Cut(strings.TrimLeft(word, "-"), "=")
		switch {
		case !strings.HasPrefix(word, "-"):
			continue
		case slices.Contains(p.Switches, name):
			on, _ := strconv.ParseBool(value) // With any other value the controller does not start.
			value = strconv.FormatBool(on || !hasValue)
		case !slices.Contains(p.Flags, name):
			continue
		case !hasValue && len(words) > 1:
			words = words[1:]
			value = words[0]
		}
		if strings.Contains(value, "$(") || redact.IsDigest(value) {
			return nil
		}
		flags[name] = append(flags[name], value)
	}
	return flags
}
