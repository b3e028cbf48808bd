package csharp

import (
	"fmt"
	"reflect"
	"strings"
	"time"
)

// inGo is the modifier of a declaration that stands for a Go function.
const inGo = "go"

var goTypes = map[reflect.Type]*typ{
	reflect.TypeFor[string](): stringType, reflect.TypeFor[bool](): boolType, reflect.TypeFor[int32](): intType, reflect.TypeFor[int](): longType,
	reflect.TypeFor[int64](): longType, reflect.TypeFor[float64](): doubleType, reflect.TypeFor[time.Time](): dateType,
}

// addFunction makes a Go function a static method, which comes before any in C# with the same parameters.
func (c *compiler) addFunction(fullName string, function any) error {
	f, dot := reflect.ValueOf(function), strings.LastIndexByte(fullName, '.')
	unfit := fmt.Errorf("the function %s is a %T, but must be named Class.Method, take and return only string, bool, int, int32, int64, "+
		"float64 or time.Time, and have one result, or that and an error", fullName, function)
	if dot <= 0 || f.Kind() != reflect.Func || f.IsNil() {
		return unfit
	}
	t := f.Type()
	if t.NumOut() == 0 || t.NumOut() > 2 || goTypes[t.Out(0)] == nil || t.NumOut() == 2 && t.Out(1) != reflect.TypeFor[error]() {
		return unfit
	}
	m := &method{name: fullName[dot+1:], result: goTypes[t.Out(0)], static: true, slots: t.NumIn(), native: func(c call) value { return callGo(c, f) }}
	for i := range t.NumIn() {
		if m.params = append(m.params, param{t: goTypes[t.In(i)], slot: i}); m.params[i].t == nil {
			return unfit
		}
	}
	k := c.classes[fullName[:dot]]
	if k == nil {
		k = newClass(&place{fullName, 0}, fullName[:dot], nil)
		c.classes[k.typ.name] = k
	}
	k.members = append(k.members, &declaration{name: m.name, modifiers: []string{inGo}, params: make([]parameter, t.NumIn())})
	c.functions[fullName] = []*method{m}
	return nil
}

func callGo(c call, f reflect.Value) value {
	args := make([]reflect.Value, c.method.slots)
	for i, p := range c.method.params {
		var arg any
		switch v := c.at(i); p.t {
		case stringType:
			arg = strings.Clone(v.string()) // which it may keep
		case boolType:
			arg = v.bool()
		case doubleType:
			arg = v.float()
		case dateType:
			if arg = v.clock(); v.x == localKind {
				arg = v.universal().clock().In(localZone)
			}
		default:
			arg = v.n
		}
		args[i] = reflect.ValueOf(arg).Convert(f.Type().In(i))
	}
	var results []reflect.Value
	if r := recovered(func() { results = f.Call(args) }); r != nil {
		fail("the Go function panicked: %v", r)
	} else if len(results) == 2 && !results[1].IsNil() {
		raise(results[1].Interface().(error))
	}
	switch r := results[0].Interface().(type) {
	case string:
		return c.text(strings.ToValidUTF8(r, "\uFFFD"))
	case bool:
		return boolValue(r)
	case float64:
		return floatValue(r)
	case time.Time:
		inRange(r.Year() > 0 && r.Year() < 10_000)
		return value{n: ticksOf(r), x: utcKind}
	}
	return value{n: results[0].Int()}
}
