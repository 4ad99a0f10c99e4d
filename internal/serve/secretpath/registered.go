package secretpath

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes"

	"github.com/preroll-dev/preroll/internal/serve/registration"
)

const (
	// An API server quotes the path when a call fails, in its log and, under
	// failurePolicy Fail, to the writer. This bounds the use of such a key, at the
	// price of six small writes an hour.
	lifetime = 10 * time.Minute
	// A replaced key works for as long as an API server may wait for one call,
	// which is far longer than it takes to see the new one.
	overlap = 30 * time.Second
	// As often as the certificate is looked at. It is how long a path that
	// somebody removed stays away.
	pollInterval = 5 * time.Second
	// The rest between looks, so that made-up keys cost the API server five reads
	// a second at most. It is also the longest that a new key waits for a look.
	minInterval = 200 * time.Millisecond
	// The registration's default timeout, after which nobody waits for the look.
	lookTimeout = 10 * time.Second
)

// A key is the time at which it was made, and 130 random bits.
var generatedKey = regexp.MustCompile(`^([0-9]{10})-[a-z2-7]{26}$`)

func newKey(now time.Time) string {
	return fmt.Sprintf("%010d-%s", now.Unix(), strings.ToLower(rand.Text()[:26]))
}

// madeAt returns false for a key that newKey did not make.
func madeAt(key string) (time.Time, bool) {
	match := generatedKey.FindStringSubmatch(key)
	if match == nil {
		return time.Time{}, false
	}
	seconds, err := strconv.ParseInt(match[1], 10, 64)
	return time.Unix(seconds, 0), err == nil
}

// Registered keeps a key in preroll's registration, and replaces it as it ages.
// The key has to stand there anyway, so that is the only place where it is kept.
// Any replica may replace it, and the others learn of that by reading.
type Registered struct {
	client kubernetes.Interface
	name   string
	logger *slog.Logger
	now    func() time.Time
	wanted chan struct{} // asks for a look before the next poll

	mutex sync.Mutex
	// expiry is zero for a key that stood in the registration at the last look.
	expiry map[digest]time.Time
	// nextLook is closed at the end of a look that has not begun yet.
	nextLook chan struct{}
	ready    bool
}

// InRegistration returns keys that are ready once Run has seen to the
// ValidatingWebhookConfiguration of that name.
func InRegistration(client kubernetes.Interface, name string, logger *slog.Logger) *Registered {
	return &Registered{
		client: client, name: name, logger: logger, now: time.Now,
		wanted: make(chan struct{}, 1), expiry: map[digest]time.Time{}, nextLook: make(chan struct{}),
	}
}

// Accepts implements Keys. The API server may see another replica's new key
// before this replica does, so an unknown key waits for one more look.
func (r *Registered) Accepts(ctx context.Context, key string) bool {
	accepted, nextLook := r.lookUp(key)
	if accepted || !generatedKey.MatchString(key) {
		return accepted
	}
	select {
	case r.wanted <- struct{}{}:
	default:
	}
	select {
	case <-nextLook:
	case <-ctx.Done():
	}
	accepted, _ = r.lookUp(key)
	return accepted
}

func (r *Registered) lookUp(key string) (accepted bool, nextLook <-chan struct{}) {
	wanted := digestOf(key)
	r.mutex.Lock()
	defer r.mutex.Unlock()
	expiry, known := r.expiry[wanted]
	return known && (expiry.IsZero() || r.now().Before(expiry)), r.nextLook
}

// Ready implements Keys. A replica that loses the API server later stays ready.
func (r *Registered) Ready() error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if !r.ready {
		return errors.New("the webhook's secret path is not registered yet")
	}
	return nil
}

// Run follows the registration until ctx ends.
func (r *Registered) Run(ctx context.Context) error {
	var lastFailure string
	for {
		err := r.look(ctx)
		wait := pollInterval
		switch {
		case err == nil:
			lastFailure = ""
		case apierrors.IsConflict(err): // another replica, or the certificate's renewer, came first
			wait = 0
		case ctx.Err() == nil && err.Error() != lastFailure:
			lastFailure = err.Error()
			r.logger.Warn("cannot keep the webhook's secret path in its registration", "registration", r.name, "error", err)
		}
		select {
		case <-time.After(minInterval):
		case <-ctx.Done():
			return nil
		}
		select {
		case <-time.After(wait):
		case <-r.wanted:
		case <-ctx.Done():
			return nil
		}
	}
}

// look learns the keys in the registration, and replaces those that are due.
func (r *Registered) look(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	r.mutex.Lock()
	done, maxAge := r.nextLook, lifetime
	r.nextLook = make(chan struct{})
	if !r.ready {
		// A start may end an outage, in which every failed call quoted the key.
		maxAge = overlap
	}
	r.mutex.Unlock()
	defer close(done)

	current, err := registration.Read(ctx, r.client, r.name)
	if err != nil {
		return err
	}
	var standing []string
	due := false
	for _, webhook := range current.Webhooks {
		key := keyIn(webhook.ClientConfig)
		made, generated := madeAt(key)
		if generated {
			standing = append(standing, key)
		}
		due = due || !generated || r.now().Sub(made).Abs() >= maxAge
	}
	r.accept(standing...)
	if due {
		if err := r.replace(ctx, current); err != nil {
			return err
		}
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.ready = true
	return nil
}

func (r *Registered) replace(ctx context.Context, current *registration.Registration) error {
	key := newKey(r.now())
	var changes []registration.Webhook
	for _, webhook := range current.Webhooks {
		config, err := withKey(webhook.ClientConfig, key)
		if err != nil {
			return fmt.Errorf("the url of the webhook %s: %w", webhook.Name, err)
		}
		changes = append(changes, registration.Webhook{Name: webhook.Name, ClientConfig: config})
	}
	if err := current.Patch(ctx, changes); err != nil {
		return err
	}
	r.accept(key)
	return nil
}

// accept puts these keys in force, and starts the overlap of all others.
func (r *Registered) accept(keys ...string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	now := r.now()
	for known, expiry := range r.expiry {
		r.expiry[known] = cmp.Or(expiry, now.Add(overlap))
	}
	maps.DeleteFunc(r.expiry, func(_ digest, expiry time.Time) bool { return !now.Before(expiry) })
	for _, key := range keys {
		r.expiry[digestOf(key)] = time.Time{}
	}
}

// keyIn returns what follows the prefix in the path that a webhook is called at.
func keyIn(config admissionv1.WebhookClientConfig) string {
	var address string
	if config.URL != nil {
		address = *config.URL
	} else if config.Service.Path != nil {
		address = *config.Service.Path
	}
	_, key, _ := strings.Cut(address, prefix)
	return key
}

// withKey returns the fields to patch, so that a webhook is called with key.
func withKey(config admissionv1.WebhookClientConfig, key string) (admissionv1.WebhookClientConfig, error) {
	if config.URL == nil {
		service := *config.Service
		service.Path = new(prefix + key)
		return admissionv1.WebhookClientConfig{Service: &service}, nil
	}
	address, err := url.Parse(*config.URL)
	if err != nil {
		return config, errors.Unwrap(err) // without the URL, which may hold a key
	}
	address.Path = prefix + key
	return admissionv1.WebhookClientConfig{URL: new(address.String())}, nil
}
