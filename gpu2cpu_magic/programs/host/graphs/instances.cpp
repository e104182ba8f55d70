// An executable graph is a copy of a graph's nodes as *steps*, sorted so that each follows those that it
// depends on.
#include "graphs.h"

namespace gpu2cpu {

struct Step {
    cudaGraphNode_t node;  // It only names the step, and may have been destroyed.
    size_t position;       // Of that node in its graph.
    SharedAction action;
    std::vector<size_t> dependencies;  // Positions of earlier steps.
    std::vector<std::vector<Step>> bodies;
    size_t slot;  // In the checker's vector clocks.
    bool is_enabled;
};
using Steps = std::vector<Step>;

}

struct CUgraphExec_st {
    Steps steps;
    std::vector<std::shared_ptr<Condition>> conditions;
    std::vector<std::shared_ptr<GraphMemory>> allocations;
    unsigned long long flags;
    VectorClock finished;  // Of its latest launch, which the next one waits for.
};

namespace {

auto &instances = *new Handles<CUgraphExec_st>{{"an executable graph"}};

// ---- Sorting

// Kahn's algorithm. Of the nodes that are ready, it takes the one that was added first.
std::vector<size_t> topological_order(const Nodes &nodes) {
    std::map<cudaGraphNode_t, std::vector<size_t>> dependents;
    std::vector<size_t> order, awaited;
    std::set<size_t> ready;
    for (size_t position = 0; position < nodes.size(); position++) {
        for (cudaGraphNode_t earlier : nodes[position]->dependencies) dependents[earlier].push_back(position);
        if (!awaited.emplace_back(nodes[position]->dependencies.size())) ready.insert(position);
    }
    while (!ready.empty()) {
        order.push_back(ready.extract(ready.begin()).value());
        for (size_t later : dependents[nodes[order.back()]])
            if (!--awaited[later]) ready.insert(later);
    }
    if (order.size() < nodes.size()) invalid("launch", "was given a graph whose dependencies form a cycle");
    return order;
}

// A slot is for work that is all in order, so a step takes over that of one dependency, if no other step has.
void give_slots(Steps &steps) {
    std::vector<char> is_continued(steps.size());
    for (Step &step : steps) {
        for (size_t earlier : step.dependencies)
            if (!step.slot && !std::exchange(is_continued[earlier], true)) step.slot = steps[earlier].slot;
        if (!step.slot) step.slot = new_slot();
    }
}

// Also gathers, into the instance, what the graph and those inside it own.
Steps steps_of(cudaGraph_t graph, CUgraphExec_st &instance) {
    const Nodes &nodes = graphs[graph].nodes;
    instance.conditions.insert(instance.conditions.end(), graph->conditions.begin(), graph->conditions.end());
    std::map<cudaGraphNode_t, size_t> places;
    Steps steps;
    for (size_t position : topological_order(nodes)) {
        cudaGraphNode_t node = nodes[position];
        Step step = {node, position, node->action, {}, {}, 0, true};
        for (cudaGraphNode_t earlier : node->dependencies) step.dependencies.push_back(places[earlier]);
        for (cudaGraph_t body : node->bodies) step.bodies.push_back(steps_of(body, instance));
        if (node->action->memory) instance.allocations.push_back(node->action->memory);
        places[node] = steps.size();
        steps.push_back(std::move(step));
    }
    if (bridge.checks) give_slots(steps);
    return steps;
}

// ---- Running

void run_steps(CUgraphExec_st &instance, const Steps &steps, Timeline &timeline);

void run_conditional(CUgraphExec_st &instance, const Step &step, Timeline &timeline) {
    const cudaConditionalNodeParams &how = step.action->how.conditional;
    auto is_its_own = [&](auto &condition) { return condition->memory.start == how.handle; };
    auto found = std::find_if(instance.conditions.begin(), instance.conditions.end(), is_its_own);
    if (found == instance.conditions.end())
        invalid("launch", "added a conditional node whose handle was not created for its graph");
    const unsigned &value = (*found)->value();
    if (how.type == cudaGraphCondTypeWhile) {
        while (value && !sticky_error) run_steps(instance, step.bodies[0], timeline);
        return;
    }
    size_t chosen = how.type == cudaGraphCondTypeIf ? !value : value;
    if (chosen < step.bodies.size()) run_steps(instance, step.bodies[chosen], timeline);
}

void run_step(CUgraphExec_st &instance, const Step &step, Timeline &timeline) {
    advance(timeline);
    if (sticky_error || !step.is_enabled) return;
    const NodeAction &action = *step.action;
    At here(action.site);
    switch (action.how.type) {
    case cudaGraphNodeTypeGraph: return run_steps(instance, step.bodies[0], timeline);
    case cudaGraphNodeTypeConditional: return run_conditional(instance, step, timeline);
    case cudaGraphNodeTypeWaitEvent: return advance_after(timeline, events[action.how.eventWait.event].clock);
    case cudaGraphNodeTypeEventRecord: return record_event(events[action.how.eventRecord.event], timeline);
    case cudaGraphNodeTypeMemAlloc: return action.memory->acquire();
    case cudaGraphNodeTypeMemFree: return free_in_order(action.how.free.dptr);
    default:
        if (action.work) action.work->run();
    }
}

// For the checker, each step has a timeline of its own, so that it sees which steps nothing orders.
void run_steps(CUgraphExec_st &instance, const Steps &steps, Timeline &timeline) {
    if (!bridge.checks) {
        for (const Step &step : steps) run_step(instance, step, timeline);
        return;
    }
    std::vector<VectorClock> clocks;
    VectorClock end = timeline.clock;
    for (const Step &step : steps) {
        Timeline branch = {StreamKind::GRAPH_BRANCH, "", {step.slot}, timeline.clock};
        for (size_t earlier : step.dependencies) branch.clock.join(clocks[earlier]);
        run_step(instance, step, branch);
        clocks.push_back(branch.clock);
        end.join(branch.clock);
    }
    advance_after(timeline, end);
}

void launch_instance(CUgraphExec_st &instance, Timeline &timeline) {
    advance_after(timeline, instance.finished);
    for (auto &memory : instance.allocations) {
        if (!memory->is_in_use()) continue;
        if (!(instance.flags & cudaGraphInstantiateFlagAutoFreeOnLaunch))
            invalid("launch", "launches a graph whose earlier allocation has not been freed",
                    "free it, or instantiate the graph with cudaGraphInstantiateFlagAutoFreeOnLaunch");
        free_in_order((void *)memory->start);
    }
    for (auto &condition : instance.conditions)
        if (condition->is_set_at_launch) condition->value() = condition->at_launch;
    run_steps(instance, instance.steps, timeline);
    instance.finished = timeline.clock;
}

// A launch in a stream that is being captured becomes a child graph.
cudaGraph_t as_graph(const Steps &steps) {
    cudaGraph_t graph = graphs.make({});
    for (const Step &step : steps) {
        SharedAction action = step.is_enabled ? step.action : action_for({cudaGraphNodeTypeEmpty});
        cudaGraphNode_t node = add_node(graph, {}, action);
        for (size_t earlier : step.dependencies) node->dependencies.push_back(graph->nodes[earlier]);
        for (const Steps &body : step.bodies) node->bodies.push_back(as_graph(body));
    }
    return graph;
}

// ---- Changing

Step *find_step(Steps &steps, cudaGraphNode_t node) {
    for (Step &step : steps) {
        if (step.node == node) return &step;
        for (Steps &body : step.bodies)
            if (Step *found = find_step(body, node)) return found;
    }
    return nullptr;
}

Step &step_of(cudaGraphExec_t instance, cudaGraphNode_t node) {
    Step *found = find_step(instances[instance].steps, node);
    if (!found) invalid("launch", "was given a node that this executable graph was not made from");
    return *found;
}

// Why the newer steps cannot replace the older. Nodes are paired in the order in which they were added.
cudaGraphExecUpdateResultInfo compare(const Steps &older, const Steps &newer) {
    if (older.size() != newer.size()) return {cudaGraphExecUpdateErrorTopologyChanged};
    for (size_t i = 0; i < older.size(); i++) {
        const Step &was = older[i], &is = newer[i];
        if (was.position != is.position || was.dependencies != is.dependencies)
            return {cudaGraphExecUpdateErrorTopologyChanged, is.node};
        if (was.action->how.type != is.action->how.type || was.bodies.size() != is.bodies.size())
            return {cudaGraphExecUpdateErrorNodeTypeChanged, is.node};
        for (size_t body = 0; body < was.bodies.size(); body++)
            if (auto found = compare(was.bodies[body], is.bodies[body]); found.result) return found;
    }
    return {cudaGraphExecUpdateSuccess};
}

void take_actions(Steps &older, const Steps &newer) {
    for (size_t i = 0; i < older.size(); i++) {
        older[i].action = newer[i].action;
        for (size_t body = 0; body < older[i].bodies.size(); body++)
            take_actions(older[i].bodies[body], newer[i].bodies[body]);
    }
}

void update(Steps &older, const Steps &newer, cudaGraphExecUpdateResultInfo &outcome) {
    outcome = compare(older, newer);
    if (outcome.result)
        refuse(cudaErrorGraphExecUpdateFailure, nullptr, "was given a graph with other nodes or other edges");
    take_actions(older, newer);
}

}

void gpu2cpu::change_step(cudaGraphExec_t instance, cudaGraphNode_t node, const cudaGraphNodeParams &how) {
    Step &step = step_of(instance, node);
    if (step.action->how.type != how.type) invalid("launch", "was given a node of another kind");
    if (how.type >= cudaGraphNodeTypeMemAlloc) invalid("launch", "cannot change this kind of node");
    cudaGraphExecUpdateResultInfo outcome;
    if (how.type == cudaGraphNodeTypeGraph)
        update(step.bodies[0], steps_of(how.graph.graph, *instance), outcome);
    else step.action = action_for(how, step.action.get());
}

void gpu2cpu::destroy_instances() { instances.live.clear(); }

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *instance, cudaGraph_t graph,
                                          unsigned long long flags) {
    return api([&] {
        CUgraphExec_st made = {};
        made.steps = steps_of(graph, made);
        made.flags = flags;
        out(instance) = instances.make(std::move(made));
    });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *instance, cudaGraph_t graph, unsigned long long flags) {
    return cudaGraphInstantiateWithFlags(instance, graph, flags);
}

cudaError_t cudaGraphInstantiateWithParams(cudaGraphExec_t *instance, cudaGraph_t graph,
                                           cudaGraphInstantiateParams *how) {
    if (cudaError_t error = api([&] { out(how).errNode_out = nullptr; })) return error;
    cudaError_t error =
        cudaGraphInstantiateWithFlags(instance, graph, how->flags & ~cudaGraphInstantiateFlagUpload);
    how->result_out = error ? cudaGraphInstantiateError : cudaGraphInstantiateSuccess;
    return error;
}

cudaError_t cudaGraphExecGetFlags(cudaGraphExec_t instance, unsigned long long *flags) {
    return api([&] { out(flags) = instances[instance].flags; });
}

cudaError_t cudaGraphExecUpdate(cudaGraphExec_t instance, cudaGraph_t graph,
                                cudaGraphExecUpdateResultInfo *result) {
    return api([&] {
        CUgraphExec_st newer = {};
        update(instances[instance].steps, steps_of(graph, newer), out(result));
        instance->conditions = newer.conditions;
        instance->allocations = newer.allocations;
    });
}

cudaError_t cudaGraphNodeSetEnabled(cudaGraphExec_t instance, cudaGraphNode_t node, unsigned is_enabled) {
    return api([&] {
        Step &step = step_of(instance, node);
        if (step.action->how.type > cudaGraphNodeTypeMemset)
            invalid("launch", "needs a kernel, a copy or a memset");
        step.is_enabled = is_enabled;
    });
}

cudaError_t cudaGraphNodeGetEnabled(cudaGraphExec_t instance, cudaGraphNode_t node, unsigned *is_enabled) {
    return api([&] { out(is_enabled) = step_of(instance, node).is_enabled; });
}

cudaError_t cudaGraphUpload(cudaGraphExec_t instance, cudaStream_t stream) {
    return api([&] {
        instances.check(instance);
        enqueue(stream);
    });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t instance, cudaStream_t stream) {
    return api([&] {
        if (!is_capturing(stream)) return launch_instance(instances[instance], stream_of(stream).timeline());
        cudaGraphNodeParams how = {cudaGraphNodeTypeGraph};
        how.graph.graph = as_graph(instances[instance].steps);
        how.graph.graph->conditions = instance->conditions;
        capture_node(stream, action_for(how))->bodies = {how.graph.graph};
    });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t instance) {
    return api([&] { instances.destroy(instance); });
}
