#include "base/commit.h"

static tg_status wait_for(tg_commit_task *task)
{
    if (task->is_running) pthread_join(task->thread, NULL);
    const tg_status status = task->status;
    task->is_running = false;
    task->status = TG_OK;
    return status ? tg_fail(status, "%s", task->cause.text) : TG_OK;
}

static void *run(void *argument)
{
    tg_commit_task *task = argument;
    task->status =
        task->after ? wait_for(task->after) : tg_temp_file_finish(&task->from, task->to.text, TG_OK);
    if (task->after && !task->status) task->status = tg_file_duplicate(task->from.text, task->to.text);
    if (task->status) task->cause = tg_line_of("%s", tg_message());
    return NULL;
}

static void start(tg_commit_task *task, const tg_path *from, const tg_path *to, tg_commit_task *after)
{
    *task = (tg_commit_task){*from, *to, .after = after};
    task->is_running = !pthread_create(&task->thread, NULL, run, task);
    if (!task->is_running) run(task);
}

void tg_commit_begin(tg_commit *commit, const tg_path *temp, const tg_path *path)
{
    start(&commit->finish, temp, path, NULL);
}

void tg_commit_duplicate(tg_commit *commit, const tg_path *from, const tg_path *to)
{
    start(&commit->duplicate, from, to, &commit->finish);
}

tg_status tg_commit_wait(tg_commit *commit)
{
    const tg_status status = wait_for(&commit->duplicate);
    return status ? status : wait_for(&commit->finish);
}
