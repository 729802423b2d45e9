package filter

import (
	"math"
	"math/big"
	"time"

	"github.com/expr-lang/expr/ast"
)

var operations = map[string]func(a, b value) value{"+": add, "-": subtract, "*": multiply, "/": divide, "%": remainder}

func (c *compiler) arithmetic(n *ast.BinaryNode) term {
	operation, ok := operations[n.Operator]
	if !ok {
		return c.fail("%s is not part of the filter language here", n.Operator)
	}
	a, b := c.term(n.Left), c.term(n.Right)
	if (a.kind == text || b.kind == text) && n.Operator != "+" {
		return c.fail("%s does arithmetic on text", n)
	}
	result := unknown
	if a.kind == b.kind && a.kind != instant {
		result = a.kind
	} else if a.kind == b.kind && n.Operator == "-" {
		result = duration
	}
	return combine(result, operation, a, b)
}

func add(a, b value) value {
	switch a := a.(type) {
	case string:
		if b, ok := b.(string); ok {
			return a + b
		}
	case time.Time:
		if b, ok := b.(time.Duration); ok {
			return a.Add(b)
		}
	case time.Duration:
		if b, ok := b.(time.Duration); ok {
			return a + b
		}
	}
	return calculate(a, b, (*big.Int).Add, func(x, y float64) float64 { return x + y })
}

func subtract(a, b value) value {
	if b, ok := b.(time.Time); ok {
		if a, ok := a.(time.Time); ok {
			return a.Sub(b)
		}
	}
	return add(a, multiply(b, int64(-1)))
}

func multiply(a, b value) value {
	if a, ok := a.(time.Duration); ok {
		if b, ok := b.(int64); ok {
			return a * time.Duration(b)
		}
	}
	return calculate(a, b, (*big.Int).Mul, func(x, y float64) float64 { return x * y })
}

func divide(a, b value) value {
	return calculate(toFloat(a), b, nil, func(x, y float64) float64 { return x / y })
}

func remainder(a, b value) value {
	if b == int64(0) {
		return nil
	}
	return calculate(a, b, (*big.Int).Rem, math.Mod)
}

// calculate works on two integers without overflow, and on any other two numbers as floats.
func calculate(a, b value, integers func(z, x, y *big.Int) *big.Int, floats func(x, y float64) float64) value {
	x, y := exact(a), exact(b)
	if x == nil || y == nil {
		return nil
	}
	_, floatA := a.(float64)
	_, floatB := b.(float64)
	if !floatA && !floatB {
		i, _ := x.Int(nil)
		j, _ := y.Int(nil)
		return narrow(integers(i, i, j))
	}
	f, _ := x.Float64()
	g, _ := y.Float64()
	if result := floats(f, g); !math.IsNaN(result) && !math.IsInf(result, 0) {
		return result
	}
	return nil
}

func narrow(n *big.Int) value {
	if n.IsInt64() {
		return n.Int64()
	}
	return n
}
