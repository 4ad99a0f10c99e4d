package auth

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"k8s.io/client-go/rest"
)

// A writer costs a review or two a minute, and only if its write reaches into
// another namespace. This rate serves a thousand such writers.
const userReviewQPS, userReviewBurst = 50, 100

// privilegedGroup passes every API server's authorization without a question.
const privilegedGroup = "system:masters"

// Users tells what Kubernetes users may see: the namespaces in which they may
// `get plans.preroll.dev`. A nil Users has no cluster to ask.
type Users struct {
	access  authorizationclient.SubjectAccessReviewInterface
	answers *cache.LRUExpireCache
}

// NewUsers returns nil if there is no cluster. It does not contact the server.
func NewUsers(cluster *rest.Config) (*Users, error) {
	if cluster == nil {
		return nil, nil
	}
	cluster = rest.CopyConfig(cluster)
	cluster.QPS, cluster.Burst = userReviewQPS, userReviewBurst
	client, err := authorizationclient.NewForConfig(cluster)
	if err != nil {
		return nil, fmt.Errorf("configuring the Kubernetes client: %w", err)
	}
	return newUsers(client.SubjectAccessReviews()), nil
}

func newUsers(access authorizationclient.SubjectAccessReviewInterface) *Users {
	return &Users{access: access, answers: cache.NewLRUExpireCache(cacheSize)}
}

// Caller returns the caller for a user whom the API server has authenticated.
func (u *Users) Caller(user authenticationv1.UserInfo) *Caller {
	privileged := slices.Contains(user.Groups, privilegedGroup)
	reviewed := u != nil && !privileged
	may := func(ctx context.Context, what authorizationv1.ResourceAttributes) (bool, error) {
		if !reviewed {
			return privileged, nil
		}
		return u.review(ctx, user, what)
	}
	return &Caller{
		Name: user.Username, reviewed: reviewed,
		MaySee: func(ctx context.Context, namespace string) (bool, error) {
			return may(ctx, authorizationv1.ResourceAttributes{Verb: "get", Group: "preroll.dev", Resource: "plans", Namespace: namespace})
		},
		MayReadSecrets: func(ctx context.Context) (bool, error) {
			return may(ctx, authorizationv1.ResourceAttributes{Verb: "get", Resource: "secrets"})
		},
	}
}

func (u *Users) review(ctx context.Context, user authenticationv1.UserInfo, what authorizationv1.ResourceAttributes) (bool, error) {
	spec := authorizationv1.SubjectAccessReviewSpec{
		User: user.Username, UID: user.UID, Groups: user.Groups, Extra: map[string]authorizationv1.ExtraValue{},
		ResourceAttributes: &what,
	}
	for key, values := range user.Extra {
		spec.Extra[key] = authorizationv1.ExtraValue(values)
	}
	question, err := json.Marshal(spec)
	if err != nil {
		return false, err
	}
	_, allowed, err := remember(u.answers, sha256.Sum256(question), func() (struct{}, bool, error) {
		review, err := u.access.Create(ctx, &authorizationv1.SubjectAccessReview{Spec: spec}, metav1.CreateOptions{})
		if err != nil {
			return struct{}{}, false, fmt.Errorf("review the caller's access: %w", err)
		}
		return struct{}{}, review.Status.Allowed, nil
	})
	return allowed, err
}
