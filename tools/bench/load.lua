-- For wrk: ends its output with the requests a second, and the p99 in microseconds.
function done(summary, latency)
    local errors = summary.errors
    assert(errors.connect + errors.read + errors.write + errors.status + errors.timeout == 0)
    print(summary.requests / summary.duration * 1e6, latency:percentile(99))
end
