/* The keys that describe a whole profile, and its processes. */
#include "print/left_alone.h"
#include "print/summary.h"

static uint64_t unless_zero(uint64_t value)
{
    return value ? value : NOT_MEASURED;
}

/* Frees the sentences. */
static void write_sentences(struct json *json, const char *key, char **sentences)
{
    json_array(json, key);
    for (char **sentence = sentences; *sentence; sentence++)
        json_string(json, NULL, *sentence);
    json_array_end(json);
    summary_warnings_free(sentences);
}

static void write_left_alone(const struct profile *profile, struct json *json)
{
    struct left_alone *list = left_alone_list(profile);

    if (list->name) {
        json_array(json, "left_alone");
        for (const struct left_alone *left = list; left->name; left++) {
            json_object(json, NULL);
            json_string(json, "name", left->name);
            json_string(json, "module", left->module);
            json_string(json, "reason", left->reason);
            json_object_end(json);
        }
        json_array_end(json);
    }
    left_alone_free(list);
}

void summary_json(const struct profile *profile, struct json *json)
{
    json_boolean(json, "complete", profile_is_complete(profile));
    json_boolean(json, "partial", profile->partial);
    json_string(json, "mode", profile_mode_name(profile));
    json_boolean(json, "sampled_only",
                 count_processes_with(profile, PROCESS_ONLY_SAMPLED) == profile->process_count);
    json_boolean(json, "stopped", count_processes_with(profile, PROCESS_STOPPED));
    json_string(json, "time_basis", time_basis_name(profile->time_basis));
    json_boolean(json, "raw", profile->time == METRIC_RAW_TIME);
    json_number(json, "total_ns", profile->metrics[profile->time].sum);
    json_number(json, "elapsed_ns", unless_zero(profile_elapsed_ns(profile)));
    json_number(json, "waiting_ns", profile->waiting_ns);
    json_number(json, "preempted_ns", profile->preempted_ns);
    json_number(json, "overhead_ns", summary_overhead(profile).ns);
    json_object(json, "losses");
    json_number(json, "calls", profile->losses.calls);
    json_number(json, "contexts", profile->losses.contexts);
    json_number(json, "samples", profile->losses.samples);
    json_number(json, "allocations", profile->losses.allocations);
    json_object_end(json);
    write_sentences(json, "warnings", summary_warnings(profile));
    write_left_alone(profile, json);
    write_sentences(json, "advice", summary_advice(profile));
}

static void write_usage(const struct process *process, struct json *json)
{
    if (!(process->flags & KPRF_PROCESS_HAS_USAGE)) {
        json_null(json, "usage");
        return;
    }
    json_object(json, "usage");
    json_number(json, "user_ns", process->usage.user_ns);
    json_number(json, "system_ns", process->usage.system_ns);
    json_number(json, "max_resident_bytes", process->usage.max_resident_bytes);
    json_number(json, "minor_faults", process->usage.minor_faults);
    json_number(json, "major_faults", process->usage.major_faults);
    json_number(json, "voluntary_switches", process->usage.voluntary_switches);
    json_number(json, "involuntary_switches", process->usage.involuntary_switches);
    json_object_end(json);
}

static void write_samples(const struct process *process, struct json *json)
{
    if (!process->sample_period_ns) {
        json_null(json, "samples");
        return;
    }
    json_object(json, "samples");
    json_number(json, "period_ns", process->sample_period_ns);
    json_number(json, "saved", process->samples_saved);
    json_number(json, "unique", process->samples_unique);
    json_number(json, "dropped", process->samples_dropped);
    json_number(json, "collisions", process->sample_collisions);
    json_object_end(json);
}

static void write_process(const struct process *process, struct json *json)
{
    json_object(json, NULL);
    json_signed(json, "pid", process->pid);
    json_signed(json, "parent_pid", process->parent_pid);
    json_string(json, "command", process->command);
    json_string(json, "host", process->host);
    json_number(json, "rank", process->rank < 0 ? NOT_MEASURED : (uint64_t)process->rank);
    json_boolean(json, "complete", process_is_complete(process));
    json_string(json, "state", process_state_name(process->state));
    json_string(json, "mode", mode_name(process->mode));
    json_boolean(json, "sampled_only", process->traits & PROCESS_ONLY_SAMPLED);
    json_boolean(json, "stopped", process->traits & PROCESS_STOPPED);
    json_number(json, "start_unix_ns", unless_zero(process->start_unix_ns));
    json_number(json, "elapsed_ns", unless_zero(process->elapsed_ns));
    json_string(json, "clock", clock_name(process->clock));
    json_number(json, "ticks_per_second", unless_zero(process->ticks_per_second));
    json_object(json, "hook_cost_ps");
    json_number(json, "inner", process->hook_cost_ps.inner);
    json_number(json, "outer", process->hook_cost_ps.outer);
    json_number(json, "untimed", process->hook_cost_ps.untimed);
    json_object_end(json);
    write_samples(process, json);
    write_usage(process, json);
    json_object_end(json);
}

void summary_json_processes(const struct profile *profile, struct json *json)
{
    json_array(json, "processes");
    for (uint32_t i = 0; i < profile->process_count; i++)
        write_process(&profile->processes[i], json);
    json_array_end(json);
}
