package filter

import (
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
	return calculate(a, b, (*big.Rat).Add)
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
	return calculate(a, b, (*big.Rat).Mul)
}

func divide(a, b value) value { return calculate(toNumber(a), b, quotient) }

func quotient(z, x, y *big.Rat) *big.Rat {
	if y.Sign() == 0 {
		return nil
	}
	return z.Quo(x, y)
}

func remainder(a, b value) value {
	return calculate(a, b, func(z, x, y *big.Rat) *big.Rat {
		if quotient(z, x, y) == nil {
			return nil
		}
		return z.Sub(x, z.Mul(y, z.SetInt(truncate(z))))
	})
}

// calculate works on two numbers without overflow or rounding. The operation returns nil if it has no result.
func calculate(a, b value, operation func(z, x, y *big.Rat) *big.Rat) value {
	x, y := rational(a), rational(b)
	if x == nil || y == nil {
		return nil
	}
	if z := operation(new(big.Rat), x, y); z != nil {
		return fromRational(z)
	}
	return nil
}
