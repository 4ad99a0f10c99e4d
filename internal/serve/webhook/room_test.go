package webhook_test

import (
	"bytes"
	"context"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/preroll-dev/preroll/pkg/validation"
)

func TestWorkThatDoesNotStopIsAnsweredAndBounded(t *testing.T) {
	f := newFixture(t, "")
	f.Publish = nil
	var running atomic.Int32
	entered, stop := make(chan struct{}, 8), make(chan struct{})
	f.stub = func(context.Context, []string) *validation.ValidationResult {
		running.Add(1)
		entered <- struct{}{}
		<-stop
		return &validation.ValidationResult{Valid: true}
	}
	handler, review := f.handler(), broken().review(t)
	post := func(ctx context.Context, timeout string) int {
		request := httptest.NewRequestWithContext(ctx, http.MethodPost, "/validate?timeout="+timeout, bytes.NewReader(review))
		request.ContentLength = -1 // so it counts as the largest review, of which four fit
		recorder := httptest.NewRecorder()
		handler.ServeHTTP(recorder, request)
		return recorder.Code
	}
	ctx, hangUp := context.WithCancel(t.Context())
	var calls sync.WaitGroup
	for range 4 {
		calls.Go(func() { assert.Equal(t, http.StatusServiceUnavailable, post(ctx, "30s")) })
		<-entered
	}
	hangUp()
	calls.Wait()
	assert.Equal(t, http.StatusServiceUnavailable, post(t.Context(), "100ms"))
	assert.EqualValues(t, 4, running.Load())

	close(stop)
	assert.Equal(t, http.StatusOK, post(t.Context(), "30s"))
}
