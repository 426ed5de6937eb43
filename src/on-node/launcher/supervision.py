# How a node starts its processes, watches them and its peers, and stops them.

def oom_kills():
    try:
        return re.findall(r"oom_kill \d+", open("/proc/vmstat").read())
    except OSError:
        return []

def start(command, serves=False, **variables):
    # A process that serves has no end of its own: it is stopped when main's script ends.
    child, kills = subprocess.Popen(command, env=dict(env, **variables)), oom_kills()
    child.serves = serves
    children.append(child)
    def watch():
        status = child.wait()
        if status == -9 and oom_kills() != kills:
            events.put(Failure("ran out of memory", 137).report)
        elif status < 0:  # Status 137 would pass for a lack of memory, which is not retried.
            events.put(Failure("was killed by signal %d" % -status, 1 if rank else 128 - status).report)
        elif status:
            events.put(Failure("exited with status %d" % status, status).report)
        else:
            events.put({"finished": child})
    in_background(watch)
    return child

def next_event(deadline=None):
    try:
        event = events.get(timeout=deadline and max(deadline - time.monotonic(), 0))
    except queue.Empty:
        return None
    if "what" in event:
        raise Failure(event["what"], event["status"], event["rank"])
    return event

def supervise():
    working = {child for child in children if not child.serves}
    staying, deadline, is_over = set(peers), None, False
    while not is_over or working or (rank == 0 and staying):
        if (rank == 0 or not peers) and not working and not is_over:
            tell_all({"over": True})
            is_over, deadline = True, time.monotonic() + grace + 30
            continue
        event = next_event(deadline)
        if not event and not is_over:
            raise Failure("stopped serving before main had ended")
        if not event:
            return print("amlherd: main has ended, so what still runs here is stopped", flush=True)
        if "left" in event:
            staying.discard(event["peer"])
        elif "over" in event:
            is_over, deadline = True, time.monotonic() + grace
        elif not event["finished"].serves:
            working.discard(event["finished"])
        elif rank == 0:  # The script has shut its cluster down.
            tell_all({"over": True})
        elif not is_over:
            deadline = time.monotonic() + 10

def stop_children(patience):
    for child in children:
        child.terminate()
    deadline = time.monotonic() + patience
    while time.monotonic() < deadline and any(child.returncode is None for child in children):
        time.sleep(0.02)
    for child in children:
        child.kill()

def interrupted(number, _):
    raise Failure("was stopped by signal %d" % number, 128 + number)
