package argo

// OwnRules lists the rules of this package without those of its subpackages.
var OwnRules = ownRules
