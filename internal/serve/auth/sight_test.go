package auth

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/client-go/rest"
)

func TestSightAsksLittle(t *testing.T) {
	var reviews atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reviews.Add(1)
		var review authorizationv1.SubjectAccessReview
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&review))
		if review.Spec.User == "unlucky" {
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		review.Status.Allowed = review.Spec.User == "operator" || review.Spec.ResourceAttributes.Namespace == "mesh"
		w.Header().Set("Content-Type", "application/json")
		assert.NoError(t, json.NewEncoder(w).Encode(review))
	}))
	defer server.Close()
	users, err := NewUsers(&rest.Config{Host: server.URL, ContentConfig: rest.ContentConfig{ContentType: "application/json"}})
	require.NoError(t, err)

	for _, c := range []struct {
		user          string
		seen, reviews int
	}{{"operator", 102, 1}, {"tenant", 2, maxRefusals + 1}, {"unlucky", 1, 1}} {
		reviews.Store(0)
		sight := NewSight(t.Context(), users.Caller(authenticationv1.UserInfo{Username: c.user}), "shop")
		require.True(t, sight.Sees("shop"))
		assert.Zero(t, reviews.Load(), "its own namespace needs no review")
		namespaces, seen := []string{"shop", "mesh"}, 0
		for i := range 100 {
			namespaces = append(namespaces, fmt.Sprint("team-", i))
		}
		for _, namespace := range namespaces {
			if sight.Sees(namespace) {
				seen++
			}
		}
		assert.Equal(t, c.seen, seen, c.user)
		assert.EqualValues(t, c.reviews, reviews.Load(), c.user)
		assert.Equal(t, c.user == "unlucky", sight.Err() != nil)
	}
}
