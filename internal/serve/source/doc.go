// Package source polls configured URLs for manifests and policies, has new
// content judged over the event bus, and keeps the last content that was accepted.
package source
