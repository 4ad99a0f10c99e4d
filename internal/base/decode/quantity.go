package decode

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// Kubernetes parses and compares quantities with numbers that have as many digits
// as the exponent says, so "1e-999999999" takes hours. What it can use lies
// between 1e-9 and 1e19, and takes at most 30 characters to write.
const (
	maxQuantityLength   = 100
	maxQuantityExponent = 100
)

// Quantity is resource.ParseQuantity for a user's text.
func Quantity(text string) (resource.Quantity, error) {
	if err := quantityExcess(text); err != nil {
		return resource.Quantity{}, err
	}
	return resource.ParseQuantity(text)
}

// quantityExcess says which limit text is past, if any.
func quantityExcess(text string) error {
	text = strings.TrimSpace(text)
	if len(text) > maxQuantityLength {
		return fmt.Errorf("this quantity is longer than the limit of %d characters", maxQuantityLength)
	}
	if e := strings.LastIndexAny(text, "eE"); e >= 0 && e+1 < len(text) && text[e+1] != 'i' {
		exponent, err := strconv.ParseInt(text[e+1:], 10, 64)
		if errors.Is(err, strconv.ErrRange) || exponent < -maxQuantityExponent || exponent > maxQuantityExponent {
			return fmt.Errorf("the exponent of this quantity is beyond the limit of ±%d", maxQuantityExponent)
		}
	}
	return nil
}

func unmarshalQuantity(data []byte, q *resource.Quantity) error {
	if err := quantityExcess(strings.Trim(string(data), `"`)); err != nil {
		return err
	}
	return q.UnmarshalJSON(data)
}
