/* wasi:sockets, which links and refuses: most libraries import it, whether or not the program uses it. */
#include "runtime/world/face.h"
#include "runtime/world/interfaces.h"

static struct component_value deny(struct host_call *call, const struct component_value *arguments)
{
    (void)arguments;
    return face_error(call, "access-denied");
}

static struct component_value get_network(struct host_call *call, const struct component_value *arguments)
{
    (void)call, (void)arguments;
    return STATELESS_RESOURCE;
}

/* No socket is ever made, so no guest has one to call a method on. */
static struct component_value no_socket(struct host_call *call, const struct component_value *arguments)
{
    (void)arguments;
    thread_fail(call->thread, FAULT_TRAP, "there are no sockets");
    return NO_VALUE;
}

/* clang-format off */
#define GIVES(type) " -> result<" type ", error-code>"
#define TCP(name, signature) {"[method]tcp-socket." name, signature, no_socket}
#define UDP(name, signature) {"[method]udp-socket." name, signature, no_socket}

/* A getter, whose name starts with `get`, and a setter. */
#define OPTION(socket, get, name, type) \
    socket(get name, "func()" GIVES(type)), socket("set-" name, "func(value: " type ")" GIVES("_"))

#define SOCKET_METHODS(socket, get) \
    socket(get "local-address", "func()" GIVES("ip-socket-address")), \
    socket(get "remote-address", "func()" GIVES("ip-socket-address")), \
    socket(get "address-family", "func() -> ip-address-family"), \
    OPTION(socket, get, "receive-buffer-size", "u64"), \
    OPTION(socket, get, "send-buffer-size", "u64")

#define TCP_METHODS(get) \
    SOCKET_METHODS(TCP, get), \
    TCP(get "is-listening", "func() -> bool"), \
    TCP("set-listen-backlog-size", "func(value: u64)" GIVES("_")), \
    OPTION(TCP, get, "keep-alive-enabled", "bool"), \
    OPTION(TCP, get, "keep-alive-idle-time", "duration"), \
    OPTION(TCP, get, "keep-alive-interval", "duration"), \
    OPTION(TCP, get, "keep-alive-count", "u32"), \
    OPTION(TCP, get, "hop-limit", "u8")

#define UDP_METHODS(get) SOCKET_METHODS(UDP, get), OPTION(UDP, get, "unicast-hop-limit", "u8")

#define ADDRESS_TYPES \
    "enum ip-address-family { ipv4, ipv6 }" \
    "type ipv4-address = tuple<u8, u8, u8, u8>;" \
    "type ipv6-address = tuple<u16, u16, u16, u16, u16, u16, u16, u16>;" \
    "variant ip-address { ipv4(ipv4-address), ipv6(ipv6-address) }" \
    "record ipv4-socket-address { port: u16, address: ipv4-address }" \
    "record ipv6-socket-address { port: u16, flow-info: u32, address: ipv6-address, scope-id: u32 }" \
    "variant ip-socket-address { ipv4(ipv4-socket-address), ipv6(ipv6-socket-address) }"
/* clang-format on */

#define FAMILY "(address-family: ip-address-family)"

/* ---- 0.2 */

#define USE_NETWORK(names) "use wasi:sockets/network" V2 ".{" names "};"
#define USE_POLLABLE "use wasi:io/poll" V2 ".{pollable};"
#define START_BIND "func(network: borrow<network>, local-address: ip-socket-address)" GIVES("_")

const struct host_interface network_v2 = {
    "wasi:sockets/network" V2,
    "resource network;"
    "enum error-code {"
    "  unknown, access-denied, not-supported, invalid-argument, out-of-memory, timeout, concurrency-conflict,"
    "  not-in-progress, would-block, invalid-state, new-socket-limit, address-not-bindable, address-in-use,"
    "  remote-unreachable, connection-refused, connection-reset, connection-aborted, datagram-too-large,"
    "  name-unresolvable, temporary-resolver-failure, permanent-resolver-failure }" ADDRESS_TYPES};

const struct host_interface instance_network_v2 = SMALL_INTERFACE(
    "wasi:sockets/instance-network" V2, USE_NETWORK("network"), {"instance-network", "func() -> network", get_network});

static const struct interface_function lookup_functions_v2[] = {
    {"resolve-addresses", "func(network: borrow<network>, name: string)" GIVES("resolve-address-stream"), deny},
    {"[method]resolve-address-stream.resolve-next-address", "func()" GIVES("option<ip-address>"), no_socket},
    {"[method]resolve-address-stream.subscribe", "func() -> pollable", no_socket},
};

const struct host_interface name_lookup_v2 =
    HOST_INTERFACE("wasi:sockets/ip-name-lookup" V2,
                   USE_POLLABLE USE_NETWORK("network, error-code, ip-address") "resource resolve-address-stream;",
                   lookup_functions_v2);

static const struct interface_function tcp_functions_v2[] = {
    TCP_METHODS(""),
    TCP("start-bind", START_BIND),
    TCP("finish-bind", "func()" GIVES("_")),
    TCP("start-connect", "func(network: borrow<network>, remote-address: ip-socket-address)" GIVES("_")),
    TCP("finish-connect", "func()" GIVES("tuple<input-stream, output-stream>")),
    TCP("start-listen", "func()" GIVES("_")),
    TCP("finish-listen", "func()" GIVES("_")),
    TCP("accept", "func()" GIVES("tuple<tcp-socket, input-stream, output-stream>")),
    TCP("subscribe", "func() -> pollable"),
    TCP("shutdown", "func(shutdown-type: shutdown-type)" GIVES("_")),
};

#define SOCKET_USES USE_POLLABLE USE_NETWORK("network, error-code, ip-socket-address, ip-address-family")

const struct host_interface tcp_v2 =
    HOST_INTERFACE("wasi:sockets/tcp" V2,
                   SOCKET_USES "use wasi:io/streams" V2 ".{input-stream, output-stream};"
                               "use wasi:clocks/monotonic-clock" V2 ".{duration};"
                               "enum shutdown-type { receive, send, both }"
                               "resource tcp-socket;",
                   tcp_functions_v2);

static const struct interface_function udp_functions_v2[] = {
    UDP_METHODS(""),
    UDP("start-bind", START_BIND),
    UDP("finish-bind", "func()" GIVES("_")),
    UDP("stream", "func(remote-address: option<ip-socket-address>)" GIVES(
                      "tuple<incoming-datagram-stream, outgoing-datagram-stream>")),
    UDP("subscribe", "func() -> pollable"),
    {"[method]incoming-datagram-stream.receive", "func(max-results: u64)" GIVES("list<incoming-datagram>"), no_socket},
    {"[method]incoming-datagram-stream.subscribe", "func() -> pollable", no_socket},
    {"[method]outgoing-datagram-stream.check-send", "func()" GIVES("u64"), no_socket},
    {"[method]outgoing-datagram-stream.send", "func(datagrams: list<outgoing-datagram>)" GIVES("u64"), no_socket},
    {"[method]outgoing-datagram-stream.subscribe", "func() -> pollable", no_socket},
};

const struct host_interface udp_v2 = HOST_INTERFACE(
    "wasi:sockets/udp" V2,
    SOCKET_USES "record incoming-datagram { data: list<u8>, remote-address: ip-socket-address }"
                "record outgoing-datagram { data: list<u8>, remote-address: option<ip-socket-address> }"
                "resource udp-socket; resource incoming-datagram-stream; resource outgoing-datagram-stream;",
    udp_functions_v2);

#define CREATE_SOCKET(protocol)                                                        \
    SMALL_INTERFACE("wasi:sockets/" protocol "-create-socket" V2,                      \
                    "use wasi:sockets/" protocol V2 ".{" protocol                      \
                    "-socket};" USE_NETWORK("network, error-code, ip-address-family"), \
                    {"create-" protocol "-socket", "func" FAMILY GIVES(protocol "-socket"), deny})

const struct host_interface tcp_create_v2 = CREATE_SOCKET("tcp");
const struct host_interface udp_create_v2 = CREATE_SOCKET("udp");

/* ---- 0.3 */

#define BIND "func(local-address: ip-socket-address)" GIVES("_")
#define CONNECT "func(remote-address: ip-socket-address)" GIVES("_")

static const struct interface_function socket_functions_v3[] = {
    {"[static]tcp-socket.create", "func" FAMILY GIVES("tcp-socket"), deny},
    TCP_METHODS("get-"),
    TCP("bind", BIND),
    TCP("connect", "async " CONNECT),
    TCP("listen", "func()" GIVES("stream<tcp-socket>")),
    TCP("send", "func(data: stream<u8>) -> future<result<_, error-code>>"),
    TCP("receive", "func() -> tuple<stream<u8>, future<result<_, error-code>>>"),
    {"[static]udp-socket.create", "func" FAMILY GIVES("udp-socket"), deny},
    UDP_METHODS("get-"),
    UDP("bind", BIND),
    UDP("connect", CONNECT),
    UDP("disconnect", "func()" GIVES("_")),
    UDP("send", "async func(data: list<u8>, remote-address: option<ip-socket-address>)" GIVES("_")),
    UDP("receive", "async func()" GIVES("tuple<list<u8>, ip-socket-address>")),
};

const struct host_interface socket_types_v3 = HOST_INTERFACE(
    "wasi:sockets/types" V3,
    "use wasi:clocks/types" V3 ".{duration};"
    "variant error-code {"
    "  access-denied, not-supported, invalid-argument, out-of-memory, timeout, invalid-state, address-not-bindable,"
    "  address-in-use, remote-unreachable, connection-refused, connection-broken, connection-reset,"
    "  connection-aborted, datagram-too-large, other(option<string>) }"
    "resource tcp-socket; resource udp-socket;" ADDRESS_TYPES,
    socket_functions_v3);

const struct host_interface name_lookup_v3 =
    SMALL_INTERFACE("wasi:sockets/ip-name-lookup" V3,
                    "use wasi:sockets/types" V3 ".{ip-address};"
                    "variant error-code {"
                    "  access-denied, invalid-argument, name-unresolvable, temporary-resolver-failure,"
                    "  permanent-resolver-failure, other(option<string>) }",
                    {"resolve-addresses", "async func(name: string)" GIVES("list<ip-address>"), deny});
