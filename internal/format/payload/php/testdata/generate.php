<?php
// Writes serialised.json: php -d error_reporting=0 generate.php > serialised.json
namespace App;

enum Status: string { case Open = 'o'; case Paid = 'p'; }
class Base { private $id = 1; }
class Order extends Base {
    private $id = 2;
    protected $total = 10.0;
    public $status = Status::Open, $was = Status::Open, $note = "it's \"é\" \\ ;}", $items = ['a', 'b', 'c'], $map = [7 => true, 'k' => null];
}
class Wrapped implements \Serializable {
    function __construct(public $data) {}
    function serialize() { return serialize($this->data); }
    function unserialize($s) { $this->data = unserialize($s); }
}
class Own extends Wrapped { function serialize() { return 'x:' . serialize($this->data); } }

function order(callable $change) { $o = new Order; $change($o); return $o; }
$ann = (object) ['name' => 'Ann'];
$bob = (object) ['name' => 'Bob'];
$loop = new \stdClass; $loop->self = $loop;
$variable = ['gone' => 0, 'a' => 1]; $variable['b'] = &$variable['a']; $variable['c'] = $ann; $variable['d'] = $ann;
$all = [
    'order' => new Order,
    'order, total 12' => order(fn ($o) => (fn () => $this->total = 12.0)->call($o)),
    'order, paid' => order(fn ($o) => $o->status = Status::Paid),
    'order, no b' => order(fn ($o) => $o->items = ['a', 'c']),
    'order, more' => order(fn ($o) => $o->map[8] = ['é' => 1.5]),
    'shared' => ['first' => $ann, 'second' => $bob, 'again' => $ann, 'last' => $bob],
    'shared, no first' => ['second' => $bob, 'again' => $ann, 'last' => $bob],
    'shared, renamed' => ['first' => $cy = (object) ['name' => 'Cy'], 'second' => $bob, 'again' => $cy, 'last' => $bob],
    'loop' => $loop,
    'variable' => $variable,
    'variable, no gone' => array_slice($variable, 1),
    'custom' => ['gone' => 0, 'w' => new Wrapped([$ann]), 'ann' => $ann, 'bob' => $bob, 'again' => $bob],
    'custom, no gone' => ['w' => new Wrapped([$ann]), 'ann' => $ann, 'bob' => $bob, 'again' => $bob],
    'own' => ['gone' => 0, 'o' => new Own([1]), 'bob' => $bob, 'again' => $bob],
    'own, gone 5' => ['gone' => 5, 'o' => new Own([1]), 'bob' => $bob, 'again' => $bob],
    'numbers' => [PHP_INT_MIN, 0.1, -0.0, 1e100, INF, NAN],
    'spl' => [new \ArrayObject([1]), new \DateTimeImmutable('2026-01-02 UTC')],
];
$all = array_map('serialize', $all);
$all['slashed'] = addslashes($all['order']);
$all['slashed, paid'] = addslashes($all['order, paid']);
$all['base64'] = base64_encode(addslashes(serialize((object) ['bytes' => "\xff\x00", 'n' => 1])));
$all['base64, n 2'] = base64_encode(addslashes(serialize((object) ['bytes' => "\xff\x00", 'n' => 2])));
echo json_encode($all, JSON_PRETTY_PRINT), "\n";
