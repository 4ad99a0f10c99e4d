package auth

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	authenticationclient "k8s.io/client-go/kubernetes/typed/authentication/v1"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
)

const (
	// A revoked token or right keeps working for this long at most.
	grantTTL = time.Minute
	// Short, since whoever was refused is likely fixing a RoleBinding.
	refusalTTL = 5 * time.Second
	cacheSize  = 4096
)

// Kubernetes asks the API server: TokenReview for who is calling, and
// SubjectAccessReview for `get plans.preroll.dev` in each namespace.
type Kubernetes struct {
	tokens   authenticationclient.TokenReviewInterface
	users    *Users
	audience func() string
	answers  *cache.LRUExpireCache
}

type identityKey struct {
	token    [sha256.Size]byte
	audience string
}

// NewKubernetes accepts tokens issued for the audience.
func NewKubernetes(tokens authenticationclient.TokenReviewInterface, access authorizationclient.SubjectAccessReviewInterface, audience func() string) *Kubernetes {
	return &Kubernetes{tokens: tokens, users: newUsers(access), audience: audience, answers: cache.NewLRUExpireCache(cacheSize)}
}

// Authenticate implements Authenticator.
func (k *Kubernetes) Authenticate(ctx context.Context, token string) (*Caller, error) {
	key := identityKey{sha256.Sum256([]byte(token)), k.audience()}
	user, valid, err := remember(k.answers, key, func() (authenticationv1.UserInfo, bool, error) {
		spec := authenticationv1.TokenReviewSpec{Token: token, Audiences: []string{key.audience}}
		review, err := k.tokens.Create(ctx, &authenticationv1.TokenReview{Spec: spec}, metav1.CreateOptions{})
		if err != nil {
			return authenticationv1.UserInfo{}, false, fmt.Errorf("review the token: %w", err)
		}
		// A token without our audience is one for the API server itself.
		return review.Status.User, review.Status.Authenticated && slices.Contains(review.Status.Audiences, key.audience), nil
	})
	if err != nil {
		return nil, err
	}
	if !valid {
		return nil, fmt.Errorf("%w for the audience %q", ErrUnknownToken, key.audience)
	}
	return k.users.Caller(user), nil
}

// remember caches what ask grants or refuses, and never its failures.
func remember[T any](answers *cache.LRUExpireCache, key any, ask func() (T, bool, error)) (T, bool, error) {
	type answer struct {
		value   T
		granted bool
	}
	cached, _ := answers.Get(key)
	if a, ok := cached.(answer); ok {
		return a.value, a.granted, nil
	}
	value, granted, err := ask()
	if err == nil {
		ttl := refusalTTL
		if granted {
			ttl = grantTTL
		}
		answers.Add(key, answer{value, granted}, ttl)
	}
	return value, granted, err
}
