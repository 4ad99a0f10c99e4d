package argo

// OwnRules lists the rules of this package without those of its subpackages.
var OwnRules = ownRules

// Remembered is how many Rollouts' specs the dialect holds a digest of.
func (d Dialect) Remembered() int { return len(d.accepted.digests) }
