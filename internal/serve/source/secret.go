package source

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/retry"
)

const (
	entrySuffix = ".accepted.gz"
	// The manifests of one source may take a quarter of the Secret, and are left
	// out once it is three quarters full. The rest is kept for policies.
	maxEntryWithManifests  = corev1.MaxSecretSize / 4
	maxSecretWithManifests = corev1.MaxSecretSize * 3 / 4
	// Twice the default maxSize. It bounds what an entry can make a replica inflate.
	maxEntryInflated = 32 << 20
	// An API server that is well answers in milliseconds.
	secretTimeout = 10 * time.Second
)

// errOvertaken means that another replica has written a source's entry since it was read.
var errOvertaken = errors.New("another replica has accepted content in the meantime")

// Secret is where replicas share accepted content: one entry for each source,
// which is its record, gzipped. It is made by whoever installs preroll, since
// RBAC cannot limit the right to create to one name.
type Secret struct {
	client          corev1client.CoreV1Interface
	namespace, name string
}

// NewSecret returns the Secret at NAMESPACE/NAME. It does not contact the cluster.
func NewSecret(cluster *rest.Config, reference string) (*Secret, error) {
	namespace, name, _ := strings.Cut(reference, "/")
	if namespace == "" || name == "" || strings.Contains(name, "/") {
		return nil, fmt.Errorf("%q names no Secret; write NAMESPACE/NAME", reference)
	}
	client, err := corev1client.NewForConfig(cluster)
	if err != nil {
		return nil, fmt.Errorf("configuring the Kubernetes client: %w", err)
	}
	return &Secret{client: client, namespace: namespace, name: name}, nil
}

func (s *Secret) String() string { return "the Secret " + s.namespace + "/" + s.name }

// watch calls changed with the name of each source whose entry changes, until ctx ends.
func (s *Secret) watch(ctx context.Context, changed func(source string)) {
	compare := func(before, after any) {
		old, current := entriesOf(before), entriesOf(after)
		either := map[string][]byte{}
		maps.Copy(either, old)
		maps.Copy(either, current)
		for key := range either {
			if !bytes.Equal(old[key], current[key]) {
				changed(strings.TrimSuffix(key, entrySuffix))
			}
		}
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		// With this selector, RBAC can grant list and watch for the one name.
		ListerWatcher: cache.NewListWatchFromClient(s.client.RESTClient(), "secrets", s.namespace, fields.OneTermEqualSelector("metadata.name", s.name)),
		ObjectType:    &corev1.Secret{},
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: func(added any) { compare(nil, added) }, UpdateFunc: compare},
	})
	informer.RunWithContext(ctx)
}

func entriesOf(object any) map[string][]byte {
	if secret, ok := object.(*corev1.Secret); ok {
		return secret.Data
	}
	return nil
}

func (s *Secret) get(ctx context.Context) (*corev1.Secret, error) {
	secret, err := s.client.Secrets(s.namespace).Get(ctx, s.name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, errors.New("it does not exist; create it, empty")
	}
	return secret, err
}

// read returns a source's entry, or nil. It asks the API server, as a cache could
// be older than this replica's own last write.
func (s *Secret) read(ctx context.Context, source string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, secretTimeout)
	defer cancel()
	secret, err := s.get(ctx)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read: %w", s, err)
	}
	return secret.Data[source+entrySuffix], nil
}

// replace writes r over the entry old, and returns the new entry. It drops the
// entries of sources that are no longer configured.
func (s *Secret) replace(ctx context.Context, old []byte, r *revision, configured func(source string) bool) (entry []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, secretTimeout)
	defer cancel()
	key := r.Name + entrySuffix
	err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		secret, err := s.get(ctx)
		if err != nil {
			return err
		}
		if !bytes.Equal(secret.Data[key], old) {
			return errOvertaken
		}
		kept, used := map[string][]byte{}, 0
		for other, data := range secret.Data {
			if source, isEntry := strings.CutSuffix(other, entrySuffix); other != key && (!isEntry || configured(source)) {
				kept[other], used = data, used+len(data)
			}
		}
		if entry, err = entryFor(r, used); err != nil {
			return err
		}
		kept[key], secret.Data = entry, kept
		_, err = s.client.Secrets(s.namespace).Update(ctx, secret, metav1.UpdateOptions{})
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot be written to %s: %w", s, err)
	}
	return entry, nil
}

// entryFor returns as much of r as fits beside the bytes that are used.
func entryFor(r *revision, used int) ([]byte, error) {
	entry, err := encodeEntry(&r.record)
	if err != nil || len(entry) <= min(maxEntryWithManifests, maxSecretWithManifests-used) && len(r.content.Body) < maxEntryInflated/2 {
		return entry, err
	}
	policies, err := r.policiesOnly()
	if err != nil {
		return nil, err
	}
	if entry, err = encodeEntry(&policies); err == nil && used+len(entry) > corev1.MaxSecretSize {
		return nil, errors.New("the policies of all sources, compressed, are larger than a Secret's 1 MiB; remove some")
	}
	return entry, err
}

func encodeEntry(r *record) ([]byte, error) {
	data, err := r.encode()
	if err != nil {
		return nil, err
	}
	var entry bytes.Buffer
	zipped := gzip.NewWriter(&entry)
	_, err = zipped.Write(data)
	err = errors.Join(err, zipped.Close())
	return entry.Bytes(), err
}

func decodeEntry(source string, entry []byte) (*record, error) {
	data, err := gunzip(entry, maxEntryInflated)
	if err != nil {
		return nil, errCorrupted
	}
	return decodeRecord(source, data)
}
