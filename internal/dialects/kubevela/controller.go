package kubevela

import "github.com/preroll-dev/preroll/stores"

// Controller implements pipeline.Described.
func (Dialect) Controller() stores.Controller {
	return stores.Controller{
		Accounts:  []string{"system:serviceaccount:vela-system:kubevela-vela-core"},
		Namespace: "vela-system",
	}
}
