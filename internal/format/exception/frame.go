package exception

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
	"strings"
)

// Frame is one call on a stack. Whatever the runtime did not print is zero.
type Frame struct {
	Function string
	File     string
	Line     int
	// Library marks code that is not the application's own: the runtime, a framework, a dependency.
	Library bool
}

// Name says where the frame is, in a way that outlasts a deployment: no line and no folder.
func (f Frame) Name() string {
	file := f.File[strings.LastIndexAny(f.File, `/\`)+1:]
	qualified := strings.ContainsAny(f.Function, `.\#`) && !strings.HasPrefix(f.Function, "Object.") && !strings.Contains(f.Function, "<anonymous>")
	if qualified || file == "" || f.Function == "" {
		return cmp.Or(f.Function, file)
	}
	return f.Function + " (" + file + ")"
}

// String is the function with its file and line.
func (f Frame) String() string {
	place := f.File
	if f.Line > 0 {
		place += ":" + strconv.Itoa(f.Line)
	}
	if f.Function == "" || place == "" {
		return f.Function + place
	}
	return f.Function + " (" + place + ")"
}

// Frames parses the exception's frames as they are asked for, starting with the one that threw it.
func (e Exception) Frames() iter.Seq[Frame] {
	first, rest := cutLine(e.trace)
	second, _ := cutLine(rest)
	switch {
	case strings.HasPrefix(first, "#0 ") || strings.HasPrefix(first, " in "):
		return slices.Values(phpFrames(e.trace))
	case strings.HasPrefix(first, "goroutine ") || isGoPlace(second):
		return slices.Values(goFrames(e.trace))
	case strings.HasSuffix(first, tracebackStart) || strings.HasPrefix(first, `File "`):
		return pythonFrames(e.trace)
	}
	return func(yield func(Frame) bool) {
		for line := range strings.Lines(e.trace) {
			line = strings.TrimRight(line, "\r\n")
			f, ok := parseAtFrame(line)
			if !ok {
				f, _ = cutRubyFrame(line)
			}
			if strings.HasPrefix(line, "\tSuppressed: ") || f != (Frame{}) && !yield(f) {
				return
			}
		}
	}
}

// ThrownAt is the application's frame nearest to where the root was thrown. If every frame is a
// library's, it is the one that threw.
func (c Chain) ThrownAt() (Frame, bool) {
	for f := range c.OwnFrames() {
		return f, true
	}
	for _, e := range slices.Backward(c) {
		for f := range e.Frames() {
			return f, true
		}
	}
	return Frame{}, false
}

// OwnFrames are the application's frames in the innermost exception that has any, starting with the nearest.
func (c Chain) OwnFrames() iter.Seq[Frame] {
	return func(yield func(Frame) bool) {
		for _, e := range slices.Backward(c) {
			hasOwn := false
			for f := range e.Frames() {
				if !f.Library && !yield(f) {
					return
				}
				hasOwn = hasOwn || !f.Library
			}
			if hasOwn {
				return
			}
		}
	}
}

// Client names the library that had called the runtime when the root was thrown, such as
// org.postgresql or redis. It is "" if the application called the runtime itself.
func (c Chain) Client() string {
	for f := range c.Root().Frames() {
		if !f.Library {
			break
		}
		if name := f.library(); name != "" {
			return name
		}
	}
	return ""
}

// IsFromApplication reports whether the application's own code threw the exception. One that has no frames
// is judged by its type.
func (e Exception) IsFromApplication() bool {
	for f := range e.Frames() {
		return !f.Library && !isWrapper(e.Type)
	}
	return !inLibraryNamespace(e.Type) && !isWrapper(e.Type)
}

// Properties are those that Node prints after an error's frames, such as its code and its port.
func (e Exception) Properties() string {
	if !strings.HasPrefix(e.trace, "    ") {
		return "" // Another language's trace, which would be slow to search.
	}
	_, properties, _ := strings.Cut(e.trace, " {\n")
	return properties
}

// IsFromRuntime reports whether the language's own library threw the exception.
func (e Exception) IsFromRuntime() bool {
	for f := range e.Frames() {
		return f.Library && f.library() == ""
	}
	return false
}

// library is "" for the runtime.
func (f Frame) library() string {
	for _, folder := range packageFolders {
		if i := strings.LastIndex(f.File, folder); i >= 0 {
			name, _, _ := strings.Cut(f.File[i+len(folder):], "/")
			if dash := strings.LastIndexByte(name, '-'); dash > 0 && strings.Contains(name[dash:], ".") {
				name = name[:dash] // A gem's folder has its version.
			}
			return name
		}
	}
	if hasAnyPrefix(f.Function, runtimeNamespaces) {
		return ""
	}
	for _, namespace := range libraryNamespaces {
		if strings.HasPrefix(f.Function, namespace) {
			return strings.TrimRight(namespace, `.\`)
		}
	}
	return ""
}

var runtimeNamespaces = []string{"java.", "javax.", "jdk.", "sun.", "com.sun.", "System."}

// libraryNamespaces are for Java, .NET and PHP, whose frames need not have a folder. A library that
// is missing here passes for the application, so the cause names the library's method.
var libraryNamespaces = strings.Fields(`
	jakarta. kotlin. kotlinx. scala. groovy. clojure. akka. reactor. rx. feign. okhttp3. okio. retrofit2. lombok.
	org.springframework. org.apache. org.hibernate. org.postgresql. org.mariadb. org.h2. org.jooq. org.mybatis. org.eclipse. org.jboss. org.aspectj.
	org.codehaus. org.json. org.bson. org.slf4j. org.joda. org.modelmapper. org.redisson. org.elasticsearch. org.glassfish. org.acemq. oracle. redis.clients.
	com.fasterxml. tools.jackson. com.google. com.rabbitmq. com.zaxxer. com.mysql. com.mongodb. com.microsoft. com.azure. com.amazonaws. com.squareup.
	com.stripe. com.netflix. software.amazon. io.netty. io.grpc. io.micrometer. io.opentelemetry. io.lettuce. io.vertx. io.quarkus. io.smallrye.
	io.micronaut. io.reactivex. io.vavr. io.r2dbc. io.github.resilience4j. net.bytebuddy. ch.qos.
	Microsoft. Newtonsoft. Npgsql. MySql. MySqlConnector. Oracle. MongoDB. StackExchange. Dapper. NHibernate. Marten. Polly. AutoMapper. MediatR.
	FluentValidation. Autofac. Castle. Serilog. Refit. RestSharp. Flurl. Grpc. Google. Amazon. Azure. RabbitMQ. MassTransit. GreenPipes. NServiceBus. Rebus.
	EasyNetQ. Wolverine. Paramore. AceMq. Ardalis. CommunityToolkit. Internal.Generated. lambda_method
	Symfony\ Illuminate\ Doctrine\ GuzzleHttp\ Monolog\ PhpAmqpLib\ Aws\ Laminas\ Carbon\ Ramsey\ Webmozart\ PDO`)

// generatedClasses are the proxies that frameworks put around the application's classes.
var generatedClasses = []string{"$$", "$Proxy", "$HibernateProxy", "_ClientProxy"}

var (
	// packageFolders have a folder for each dependency.
	packageFolders = []string{"site-packages/", "dist-packages/", "node_modules/", "/gems/", "vendor/"}
	runtimeFolders = []string{"/lib/python", "/Lib/", "/lib/ruby/", "<internal:", "/pkg/mod/", "/usr/local/go/", "/usr/lib/go", "/libexec/src/"}
)

func inLibraryNamespace(function string) bool {
	return hasAnyPrefix(function, runtimeNamespaces) || hasAnyPrefix(function, libraryNamespaces)
}

func inLibraryFolder(file string) bool {
	file = strings.ReplaceAll(file, `\`, "/")
	return containsAny(file, packageFolders) || containsAny(file, runtimeFolders)
}

// cutLineNumber splits "file:42". The line is 0 if place does not end in one.
func cutLineNumber(place string) (file string, line int) {
	i := strings.LastIndexByte(place, ':')
	line, err := strconv.Atoi(place[i+1:])
	if i < 0 || err != nil {
		return place, 0
	}
	return place[:i], line
}

func leadingNumber(s string) int {
	n, _ := strconv.Atoi(before(s, strings.TrimLeft(s, "0123456789"))) // No digits, or too many, mean no line.
	return n
}
