// Package auth tells who is calling the API and which namespaces they may see.
package auth

import (
	"context"
	"errors"
)

// ErrUnknownToken means that the token was checked and is not valid. Any other
// error means that it could not be checked.
var ErrUnknownToken = errors.New("the token is not valid")

// AllNamespaces stands for the whole cluster where a namespace is expected.
const AllNamespaces = ""

// Caller is an authenticated client.
type Caller struct {
	// Name is safe to log.
	Name string
	// MaySee tells whether the caller may be told about a namespace's objects.
	MaySee func(ctx context.Context, namespace string) (bool, error)
	// MayReadSecrets tells whether the caller may get every Secret in the cluster.
	// It is nil where there is no cluster to ask, which means no.
	MayReadSecrets func(ctx context.Context) (bool, error)
	// reviewed is true if each question is put to the API server.
	reviewed bool
}

// Authenticator finds the caller that a bearer token belongs to.
type Authenticator interface {
	Authenticate(ctx context.Context, token string) (*Caller, error)
}

// Chain asks each Authenticator in turn until one knows the token.
type Chain []Authenticator

// Authenticate implements Authenticator.
func (c Chain) Authenticate(ctx context.Context, token string) (*Caller, error) {
	err := ErrUnknownToken
	for _, a := range c {
		var caller *Caller
		if caller, err = a.Authenticate(ctx, token); !errors.Is(err, ErrUnknownToken) {
			return caller, err
		}
	}
	return nil, err
}
