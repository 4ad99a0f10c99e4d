// Package registration reads and patches preroll's own webhooks in a
// ValidatingWebhookConfiguration, and leaves any others there alone.
package registration

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
)

const (
	webhookSuffix = ".preroll.dev"
	// Named here, since the default follows the name of the binary.
	fieldManager = "preroll"
)

// Webhook is the part of a webhook that says how the API server calls it.
type Webhook struct {
	Name         string                          `json:"name"`
	ClientConfig admissionv1.WebhookClientConfig `json:"clientConfig"`
}

// Registration is a ValidatingWebhookConfiguration as it was at one read.
type Registration struct {
	// Webhooks are preroll's. There are none only if the object does not exist:
	// it is applied after the pods, or was deleted in an emergency.
	Webhooks []Webhook

	client                kubernetes.Interface
	name, resourceVersion string
}

// Read fetches the ValidatingWebhookConfiguration of that name.
func Read(ctx context.Context, client kubernetes.Interface, name string) (*Registration, error) {
	stored, err := client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return &Registration{}, nil
	} else if err != nil {
		return nil, err
	}
	r := &Registration{client: client, name: name, resourceVersion: stored.ResourceVersion}
	for _, webhook := range stored.Webhooks {
		if strings.HasSuffix(webhook.Name, webhookSuffix) {
			r.Webhooks = append(r.Webhooks, Webhook{webhook.Name, webhook.ClientConfig})
		}
	}
	if len(r.Webhooks) == 0 {
		return nil, fmt.Errorf("the ValidatingWebhookConfiguration %s has no webhook of preroll's; end that webhook's name in %s", name, webhookSuffix)
	}
	return r, nil
}

// Patch sets the fields that are given, in the webhooks of those names. It fails
// with a conflict if the object has changed since the read, so it neither undoes
// another replica's work nor brings back a webhook that has just been removed.
func (r *Registration) Patch(ctx context.Context, webhooks []Webhook) error {
	body, err := json.Marshal(struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Webhooks []Webhook         `json:"webhooks"`
	}{metav1.ObjectMeta{ResourceVersion: r.resourceVersion}, webhooks})
	if err != nil {
		return err
	}
	_, err = r.client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Patch(
		ctx, r.name, types.StrategicMergePatchType, body, metav1.PatchOptions{FieldManager: fieldManager})
	return err
}
