package main

import (
	"context"
	"log"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/preroll-dev/preroll/internal/base/decode"
	"github.com/preroll-dev/preroll/internal/base/parallel"
	"github.com/preroll-dev/preroll/internal/input/kubeapi"
)

// start lists and decodes the fleet's kinds, and has Kubernetes validate each Rollout's pod.
func start(ctx context.Context, kubeconfig string) error {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return err
	}
	client, err := kubeapi.New(config)
	if err != nil {
		return err
	}
	kinds := []struct {
		kubeapi.Collection
		isValid func(object []byte) bool
	}{
		{
			kubeapi.Collection{GroupVersionResource: v1alpha1.RolloutGVR, Kind: "Rollout"},
			func(object []byte) bool { return isValidRollout(object, false) },
		}, {
			kubeapi.Collection{GroupVersionResource: appsv1.SchemeGroupVersion.WithResource("replicasets"), Kind: "ReplicaSet", Protobuf: true},
			func(object []byte) bool { return new(appsv1.ReplicaSet).Unmarshal(object) == nil },
		}, {
			kubeapi.Collection{GroupVersionResource: corev1.SchemeGroupVersion.WithResource("services"), Kind: "Service"},
			func(object []byte) bool { return decode.Unmarshal(object, &corev1.Service{}) == nil },
		}, {
			kubeapi.Collection{GroupVersionResource: networkingv1.SchemeGroupVersion.WithResource("ingresses"), Kind: "Ingress"},
			func(object []byte) bool { return decode.Unmarshal(object, &networkingv1.Ingress{}) == nil },
		},
	}
	return parallel.Each(ctx, len(kinds), func(i int) error {
		_, err := client.List(ctx, kinds[i].Collection, func(object []byte) {
			parallel.Pause(ctx)
			if !kinds[i].isValid(object) {
				log.Fatalf("one of the %s is invalid", kinds[i].Collection)
			}
		})
		return err
	})
}
