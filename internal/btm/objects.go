package btm

import (
	"encoding/xml"
	"fmt"

	"github.com/sheaf-engine/sheaf/internal/btproj"
)

// ReadExtensionObjects returns the class of each namespace in BizTalk's file of them.
func ReadExtensionObjects(path string) (map[string]string, error) {
	data, err := btproj.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var file struct {
		XMLName xml.Name `xml:"ExtensionObjects"`
		Objects []struct {
			Namespace string `xml:",attr"`
			ClassName string `xml:",attr"`
		} `xml:"ExtensionObject"`
	}
	if err := btproj.Decode(data, &file); err != nil {
		return nil, fmt.Errorf("%s is not a file of extension objects: %w", path, err)
	}
	classes := map[string]string{}
	for _, o := range file.Objects {
		classes[o.Namespace] = o.ClassName
	}
	return classes, nil
}
