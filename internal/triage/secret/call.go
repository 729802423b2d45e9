package secret

import "strings"

// callStems has a part of each name in passwordPlaces, and of the functions that take a data source's name.
var callStems = []string{"connect(", "connection(", "construct(", "pdo(", "login(", "auth(", "authenticate(", "bind(", "imap_open(", "password"}

// passwordPlaces says which argument, counted from 0, is the password of a function whose name ends so. The
// first that fits counts.
var passwordPlaces = []struct {
	ending string
	place  int
}{
	{"mysqli_real_connect", 3}, {"real_connect", 2}, {"mysqli_connect", 2}, {"mysql_connect", 2}, {"mysql_pconnect", 2}, {"mysqli->__construct", 2},
	{"pdo", 2}, {"pdo->__construct", 2}, {"odbc_connect", 2}, {"oci_connect", 1}, {"oci_pconnect", 1}, {"ldap_bind", 2}, {"ftp_login", 2}, {"imap_open", 2},
	{"amqpstreamconnection->__construct", 3}, {"amqpsslconnection->__construct", 3}, {"amqplazyconnection->__construct", 3},
	{"redis->auth", 0}, {"password_verify", 0}, {"password_hash", 0}, {"setpassword", 0}, {"set_password", 0}, {"withpassword", 0}, {"hashpassword", 0},
	{"login", 1}, {"authenticate", 1}, {"auth", 1},
}

// dataSources start the first argument of a function that takes a name and a password next, whatever it is called.
var dataSources = []string{"mysql:", "pgsql:", "sqlsrv:", "oci:", "odbc:", "dblib:", "firebird:", "jdbc:", "dbi:"}

// call finds a password among the arguments that a stack frame or a quoted line of code shows, as in
// PDO->__construct('mysql:host=db', 'root', 'x').
func (f *finder) call(at int) int {
	s := f.s
	open := skipNear(s, at, inName)
	if byteAt(s, open) != '(' {
		return 0
	}
	argument := open + 1
	place, takesOne := passwordPlace(s[:open], s[skipQuote(s, argument):])
	if !takesOne {
		return 0
	}
	for range place {
		end := valueEnd(s, argument)
		if byteAt(s, end) == ')' && strings.Contains(s[argument:end], "(") { // Object(mysqli)
			end++
		}
		if byteAt(s, end) != ',' {
			return 0
		}
		argument = skipNear(s, end+1, isSpace)
	}
	start, end := quoted(s, argument)
	if start == argument || !Password.Hides(s[start:end]) {
		return 0
	}
	f.searchPart(open, argument)
	return f.add(start, end, Credential)
}

func passwordPlace(before, firstArgument string) (place int, found bool) {
	for _, p := range passwordPlaces {
		if start := len(before) - len(p.ending); start >= 0 && hasPrefixFold(before[start:], p.ending) {
			return p.place, true
		}
	}
	for _, prefix := range dataSources {
		if hasPrefixFold(firstArgument, prefix) {
			return 2, true
		}
	}
	return 0, false
}
