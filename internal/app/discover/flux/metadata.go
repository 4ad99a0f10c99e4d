package flux

import (
	"encoding/json"
	"maps"

	"github.com/preroll-dev/preroll/internal/input/manifest"
)

// commonMetadata goes on the objects themselves, and on no pod template or selector.
type commonMetadata struct {
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
}

func (m commonMetadata) apply(documents []manifest.Document) error {
	if len(m.Labels)+len(m.Annotations) == 0 {
		return nil
	}
	for i, document := range documents {
		var object, metadata map[string]json.RawMessage
		var own commonMetadata
		if json.Unmarshal(document.JSON, &object) != nil || json.Unmarshal(object["metadata"], &metadata) != nil ||
			metadata == nil || json.Unmarshal(object["metadata"], &own) != nil {
			continue // The verdict names malformed metadata.
		}
		var err error
		for field, pairs := range map[string]map[string]string{"labels": merged(own.Labels, m.Labels), "annotations": merged(own.Annotations, m.Annotations)} {
			if len(pairs) > 0 {
				if metadata[field], err = json.Marshal(pairs); err != nil {
					return err
				}
			}
		}
		if object["metadata"], err = json.Marshal(metadata); err != nil {
			return err
		}
		if documents[i].JSON, err = json.Marshal(object); err != nil {
			return err
		}
	}
	return nil
}

func merged(under, over map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, under)
	maps.Copy(all, over)
	return all
}

func metadataOf(document manifest.Document) commonMetadata {
	var object struct {
		Metadata commonMetadata `json:"metadata"`
	}
	_ = json.Unmarshal(document.JSON, &object) // What has the wrong type is no label.
	return object.Metadata
}
