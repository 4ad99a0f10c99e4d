package capacity

import "k8s.io/apimachinery/pkg/api/resource"

// These leave their arguments alone, which the Rollouts of a decision may share.

func times(q resource.Quantity, n int64) resource.Quantity {
	product := q.DeepCopy()
	product.Mul(n) // falls back to big decimals by itself
	return product
}

func plus(a, b resource.Quantity) resource.Quantity {
	sum := a.DeepCopy()
	sum.Add(b)
	return sum
}

func minus(a, b resource.Quantity) resource.Quantity {
	difference := a.DeepCopy()
	difference.Sub(b)
	return difference
}

func exceeds(a, b resource.Quantity) bool { return a.Cmp(b) > 0 }
