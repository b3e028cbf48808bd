package catalog

import (
	"strings"

	"github.com/sheaf-engine/sheaf/internal/xml/tree"
	"github.com/sheaf-engine/sheaf/internal/xml/xsd"
)

// Namespace is that of BizTalk's schema annotations.
const Namespace = "http://schemas.microsoft.com/BizTalk/2003"

// named returns the BizTalk annotations among nodes that have a name, in any letter case.
func named(nodes []*tree.Element, local string) (found []*tree.Element) {
	for _, node := range nodes {
		if node.Name.Space == Namespace && strings.EqualFold(node.Name.Local, local) {
			found = append(found, node)
		}
	}
	return found
}

// listed returns the items of an annotation that is a list, such as properties.
func listed(src xsd.Source, list, item string) (items []*tree.Element) {
	for _, node := range named(src.AppInfo(), list) {
		items = append(items, named(node.Children, item)...)
	}
	return items
}

// setting returns an attribute of an annotation, and the node that has it.
func setting(src xsd.Source, annotation, attribute string) (string, *tree.Element) {
	for _, node := range named(src.AppInfo(), annotation) {
		if value := node.Attr(attribute); value != "" {
			return value, node
		}
	}
	return "", nil
}

func schemaInfo(s *xsd.Schema, attribute string) string {
	value, _ := setting(s.Source, "schemaInfo", attribute)
	return value
}

func isYes(value string) bool {
	return strings.EqualFold(value, "yes") || strings.EqualFold(value, "true") || value == "1"
}

func isPropertySchema(s *xsd.Schema) bool {
	return strings.EqualFold(schemaInfo(s, "schema_type"), "property")
}

func propertyImports(s *xsd.Schema) []*tree.Element { return listed(s.Source, "imports", "namespace") }
