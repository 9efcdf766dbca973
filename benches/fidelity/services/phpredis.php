<?php
// A service on phpredis, with every setting but TIMEOUT at its default. As under PHP-FPM, each of
// WORKERS processes takes one request at a time, and each request opens its own connections.
//
// GET /item/ID answers with the Redis key item:ID. A nil is a 404, and an error is a 503 that names
// its class. The L1 is in APCu, which needs `php -d apc.enable_cli=1`.

define('URL', parse_url(getenv('REDIS_URL')));
define('PASSWORD', isset(URL['pass']) ? rawurldecode(URL['pass']) : null);
// In seconds. To phpredis, 0 means its default.
define('TIMEOUT', (float) getenv('TIMEOUT'));
define('L1_TTL', (float) getenv('L1_TTL'));

/** The primary's host and port, from the first Sentinel that knows them. */
function primary(): array
{
    $failure = new RedisException('no Sentinel knows the primary');
    foreach (explode(',', getenv('REDIS_SENTINELS')) as $address) {
        ['host' => $host, 'port' => $port] = parse_url("tcp://$address");
        // phpredis 6 changed this constructor.
        $sentinel = version_compare(phpversion('redis'), '6', '<')
            ? new RedisSentinel($host, $port, TIMEOUT, null, 0, TIMEOUT)
            : new RedisSentinel(['host' => $host, 'port' => $port, 'connectTimeout' => TIMEOUT, 'readTimeout' => TIMEOUT]);
        try {
            if ($found = $sentinel->getMasterAddrByName(getenv('REDIS_MASTER'))) {
                return $found;
            }
        } catch (RedisException $error) {
            $failure = $error;
        }
    }
    throw $failure;
}

function connect(): Redis|RedisCluster
{
    if (getenv('CLUSTER') === '1') {
        return new RedisCluster(null, explode(',', getenv('REDIS_NODES')), TIMEOUT, TIMEOUT, false, PASSWORD);
    }
    [$host, $port] = getenv('REDIS_SENTINELS') ? primary() : [URL['host'], URL['port']];
    $redis = new Redis();
    $redis->connect($host, (int) $port, TIMEOUT, null, 0, TIMEOUT);
    if (PASSWORD !== null) {
        $redis->auth(PASSWORD);
    }
    return $redis;
}

/** The key's value, or false for a nil. */
function get(string $key): string|false
{
    $redis = connect();
    $value = $redis->get($key);
    // phpredis also returns false for some error replies.
    if ($value === false && $redis->getLastError() !== null) {
        throw new RedisException($redis->getLastError());
    }
    return $value;
}

/** Nothing is coalesced: every miss reads Redis. APCu's own TTL counts only whole seconds. */
function cached(string $key): string|false
{
    [$expires, $value] = apcu_fetch($key) ?: [0, false];
    if (hrtime(true) >= $expires) {
        $value = get($key);
        apcu_store($key, [hrtime(true) + (int) (L1_TTL * 1e9), $value]);
    }
    return $value;
}

/** The status and the body that answer a request. */
function answer(string $head): array
{
    if (!preg_match('~^GET /item/(\S*) ~', $head, $route)) {
        return ['404 Not Found', ''];
    }
    try {
        $value = L1_TTL > 0 ? cached("item:$route[1]") : get("item:$route[1]");
    } catch (Throwable $error) {
        return ['503 Service Unavailable', $error::class];
    }
    return $value === false ? ['404 Not Found', ''] : ['200 OK', $value];
}

/** @param resource $listener */
function work($listener): never
{
    // A broken connection raises a notice, which would be a line for each request.
    error_reporting(E_ERROR);
    while (true) {
        // The listener stays blocking, so idle workers end up in accept(2), which wakes only one.
        if (!$caller = stream_socket_accept($listener, -1)) {
            continue;
        }
        if ($head = stream_get_line($caller, 8192, "\r\n\r\n")) {
            [$status, $body] = answer($head);
            $length = strlen($body);
            fwrite($caller, "HTTP/1.1 $status\r\nContent-Length: $length\r\nConnection: close\r\n\r\n$body");
        }
        fclose($caller);
    }
}

if (L1_TTL > 0 && !apcu_enabled()) {
    throw new RuntimeException('L1_TTL needs php -d apc.enable_cli=1');
}
$listener = stream_socket_server(
    'tcp://127.0.0.1:' . getenv('PORT'),
    context: stream_context_create(['socket' => ['backlog' => 4096]]),
) ?: exit(1);
for ($left = (int) (getenv('WORKERS') ?: 200); $left > 0; $left--) {
    match (pcntl_fork()) {
        -1 => exit(1),
        0 => work($listener),
        default => null,
    };
}
// A worker ends only by a fault, and with fewer workers this would be another service.
pcntl_wait($status);
exit(1);
