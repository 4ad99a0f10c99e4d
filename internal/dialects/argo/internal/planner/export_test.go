package planner

// TemplateHashes lets a test label a ReplicaSet as the controller would.
var TemplateHashes = templateHashes
