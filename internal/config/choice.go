package config

import "reflect"

// A Choice is the keys that each name an adapter, and how many of them were given.
type Choice struct {
	Keys  []string
	Given int
}

// Transports returns its choice of adapter.
func (l *Location) Transports() Choice { return choice(reflect.ValueOf(*l)) }

// Transports returns its choice of adapter.
func (t *Transport) Transports() Choice { return choice(reflect.ValueOf(*t)) }

func choice(v reflect.Value) (c Choice) {
	for _, s := range settings(v.Type()) {
		if !s.transport {
			continue
		}
		if c.Keys = append(c.Keys, s.key); !v.FieldByIndex(s.Index).IsNil() {
			c.Given++
		}
	}
	return c
}
