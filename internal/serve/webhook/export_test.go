package webhook

import (
	"net/http"

	"github.com/preroll-dev/preroll/stores"
)

// NewWithValidator is New with a stand-in for the Service.
func NewWithValidator(c Config, v validator) http.Handler {
	h := New(c).(*handler)
	h.within = func(stores.Visibility) validator { return v }
	return h
}
