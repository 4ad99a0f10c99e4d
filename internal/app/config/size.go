package config

import (
	"fmt"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/preroll-dev/preroll/internal/base/decode"
)

// Size is a number of bytes, written as a Kubernetes quantity such as 16Mi.
type Size int64

// MaxSize is the largest Size. Content is held in memory, so more is a slip of the pen.
const MaxSize = 1 << 30

// UnmarshalYAML implements yaml.Unmarshaler.
func (s *Size) UnmarshalYAML(node *yaml.Node) error {
	q, err := decode.Quantity(node.Value)
	if err != nil || q.CmpInt64(1) < 0 || q.CmpInt64(MaxSize) > 0 {
		return &yaml.TypeError{Errors: []string{
			fmt.Sprintf("line %d: %q is not a size between 1 and 1Gi; write one like 16Mi", node.Line, node.Value),
		}}
	}
	*s = Size(q.Value())
	return nil
}

func (s Size) String() string {
	return resource.NewQuantity(int64(s), resource.BinarySI).String()
}
