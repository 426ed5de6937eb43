# How the nodes of a cluster find each other, and what they tell each other.

def send(connection, message):
    try:
        connection.sendall(json.dumps(message).encode() + b"\n")
    except OSError:
        pass  # Its reader reports the loss.

def tell_all(message):
    for connection in peers.values():
        send(connection, message)

def messages(connection):
    # Probes notice a machine that vanished without closing anything.
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    if hasattr(socket, "TCP_KEEPIDLE"):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 60)
    try:
        for line in connection.makefile("rb"):
            yield dict(json.loads(line.decode()))
    except (OSError, ValueError, TypeError):
        pass

def listen_to(peer, incoming):
    for message in incoming:
        events.put(dict(message, peer=peer))
        if "left" in message:
            return
    events.put(Failure("was lost", of=peer).report)

def greet(connection):
    incoming = messages(connection)
    hello = next(incoming, {})
    if hello.get("job") != JOB or hello.get("rank") not in range(1, size):
        return connection.close()
    events.put({"joined": hello["rank"], "commit": hello.get("commit"), "connection": connection})
    listen_to(hello["rank"], incoming)

def host(address, commit):
    server = socket.socket()
    server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    server.bind((address[0] if address[0].startswith("127.") else "", address[1]))
    server.listen(size)
    def accept():
        while True:
            threading.Thread(target=greet, args=(server.accept()[0],), daemon=True).start()
    in_background(accept)
    deadline = time.monotonic() + timeout
    while len(peers) < size - 1:
        event = next_event(deadline)
        if not event:
            raise Failure("never joined in %gs" % timeout, of=min(set(range(1, size)) - set(peers)))
        peers[event["joined"]] = event["connection"]
        if event["commit"] != commit:
            raise Failure("fetched another commit than main did", of=event["joined"])
    return peers[1].getsockname()[0]

def join(address, commit):
    deadline = time.monotonic() + timeout
    while 0 not in peers:
        try:
            connection = socket.create_connection(address, 5)
            if connection.getsockname() != connection.getpeername():  # On loopback, TCP can answer its own call.
                peers[0] = connection
            else:
                connection.close()
        except OSError:
            if time.monotonic() > deadline:
                raise Failure("never joined in %gs" % timeout, of=0)
            time.sleep(0.1)
    connection.settimeout(None)
    env["OCI__WORKER_IP"] = connection.getsockname()[0]
    send(connection, {"job": JOB, "rank": rank, "commit": commit})
    in_background(lambda: listen_to(0, messages(connection)))
    welcome = next_event(time.monotonic() + timeout + 30)
    if not welcome:
        raise Failure("never joined in %gs" % timeout, of=0)
    return welcome["variables"]
