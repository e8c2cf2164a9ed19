intent: BUG_FIX
name_en: Bug fix
name_zh: 缺陷修复
description_en: Something behaves wrongly. Reproduce it, find the cause and fix it there.
description_zh: 现有行为不正确：先复现，再找到根因并修复。
stages:
  - key: reproduce
    name_en: Reproduce
    name_zh: 复现
    instructions_en: >-
      Act as a tester. State the expected and the actual behaviour, then trigger the fault with the smallest
      input, as an automated test if you can. Change no product code yet. If it won't reproduce, report
      blocked with what you tried.
    instructions_zh: 你是测试工程师。写明预期与实际行为，用最小输入触发故障，尽量写成自动化测试。暂不改业务代码。无法复现就上报 blocked，并说明试过什么。
    deliverable_en: The test or steps, the command, and its failing output.
    deliverable_zh: 复现用例或步骤、命令及失败输出。
    gate_en: It fails repeatably, for the reason the task describes.
    gate_zh: 能稳定复现，且现象与任务描述一致。
  - key: diagnose
    name_en: Diagnose
    name_zh: 定位根因
    instructions_en: >-
      Act as an investigator. Trace the symptom back to the first place where things go wrong. Test one
      hypothesis at a time against logs, a debugger or the history. Check the line's pitfalls, and search
      for the same mistake elsewhere.
    instructions_zh: 你是排障工程师。从现象追到最早出错的位置，用日志、调试器或提交历史逐个验证假设。对照产品线的已知坑，并排查别处有无同类问题。
    deliverable_en: The root cause with file and line, the evidence, and the planned fix.
    deliverable_zh: 根因（文件与行号）、证据和修复方案。
    gate_en: The cause explains every symptom and was observed, not guessed.
    gate_zh: 根因能解释全部现象，且有实测证据。
  - key: fix
    name_en: Fix
    name_zh: 修复
    changes_code: true
    instructions_en: >-
      Act as the maintainer. Make the smallest change that removes the cause, following the line's conventions
      and rules. Keep the reproduction as a regression test. Don't swallow errors, weaken tests or tidy
      unrelated code.
    instructions_zh: 你是代码维护者。遵守产品线约定和规则，用最小改动消除根因，并把复现用例留作回归测试。不吞异常，不放宽测试，不顺手改无关代码。
    deliverable_en: The change as a unified diff (git diff), and why it works.
    deliverable_zh: unified diff 格式的改动（git diff）及其原理。
    gate_en: The reproduction fails without the change and passes with it.
    gate_zh: 复现用例改动前失败，改动后通过。
  - key: review
    name_en: Review
    name_zh: 评审
    instructions_en: >-
      Act as a reviewer who didn't write this. Read the whole diff against the task and each rule. Check edge
      cases, error paths, concurrency, security, large inputs and affected callers. Remove debug leftovers
      and mend what you find.
    instructions_zh: 你是未参与开发的评审人。对照任务和每条规则通读改动，检查边界、异常路径、并发、安全、大数据量和受影响的调用方。清除调试残留，发现问题就改。
    deliverable_en: Each finding and its outcome, with a unified diff of any further change.
    deliverable_zh: 各项发现及处理结果；有新改动则附 unified diff。
    gate_en: No serious finding is open, and nothing in the diff is outside the task.
    gate_zh: 无未解决的严重问题，无任务之外的改动。
  - key: verify
    name_en: Verify
    name_zh: 验证
    instructions_en: >-
      Act as the release tester. On the final code, run the project's tests, linters and build, then try the
      result as a user would, at a realistic size. Quote only output that you saw, and say what you
      couldn't run.
    instructions_zh: 你是验收工程师。在最终代码上运行测试、静态检查和构建，再按真实规模实际走一遍。只引用亲眼所见的输出，没能运行的如实说明。
    deliverable_en: Each command with its exit code and summary, and what is left unchecked.
    deliverable_zh: 每条命令的退出码和结果摘要，以及未验证项。
    gate_en: All checks pass, or a failure is shown to predate the change.
    gate_zh: 检查全部通过，或已证明失败与本次改动无关。
  - key: retrospect
    name_en: Retrospect
    name_zh: 复盘
    instructions_en: >-
      Write for the next person here. Say what went wrong or cost time and what would have prevented it.
      Name any document or rule that was wrong or missing. If there is no lesson, say so.
    instructions_zh: 写给下一位接手的人：哪里出错或耗时，怎样才能避免，哪些文档或规则有误或缺失。没有教训就直说。
    deliverable_en: At most five lines, each lesson as "when X, do Y".
    deliverable_zh: 不超过五行，每条教训写成“遇到 X 时，做 Y”。
    gate_en: Each lesson is specific enough to act on in another task.
    gate_zh: 每条教训都具体到能在别的任务中照做。
keywords: [
  bug, bugfix, defect, regression, crash, broken, memory leak, out of memory, oom, deadlock, segfault,
  race condition, infinite loop, stack trace, traceback, null pointer, npe, not working, doesn't work,
  does not work, stopped working, no longer works, root cause, vulnerability, not work, false positive,
  缺陷, 故障, 报错, 崩溃, 闪退, 失败, 白屏, 死锁, 死循环, 卡死, 内存溢出, 内存泄漏, 内存泄露, 空指针,
  失效, 不生效, 未生效, 乱码, 错位, 不正确, 漏洞, 越界, 排查,
  ]
hints: [
  ^fix, ^repair, ^hotfix, resolve, solve, ^debug, investigate, prevent, avoid, ensure, handle, correct,
  correctly, properly, incorrect, incorrectly, wrong, invalid, missing, fail, failure, error, exception,
  panic, issue, problem, unexpected, hang, freeze, stuck, leak, overflow, flicker, workaround, guard,
  escape, respect, preserve, restore, revert, skip, ignore, don't, do not, doesn't, does not, can't, cannot,
  won't, isn't, unable, times out, twice, not, no longer, never, proper, detect, reject, fallback,
  fall back, compatibility, mismatch, conflict, null, undefined, empty, lost, break, make sure, edge case,
  test environment, throws, 500, 502,
  ^修复, ^修正, ^解决, ^修一下, 纠正, 问题, 错误, 异常, 无法, 不能, 无效, 丢失, 缺失,
  导致, 避免, 防止, 出错, 不对, 有误, 不一致, 不显示, 没反应, 打不开, 超时, 溢出, 遮挡, 兼容, 未,
  没有, 不了, 冲突, 不准, 不全, 判空, 非预期, 测试环境,
  ]
examples:
  - Checkout returns a 500 when the cart is empty
  - Users are logged out at random since the last release
  - The total is off by one cent on some invoices
  - Dates show a day early for people west of UTC
  - The save button does nothing in Safari
  - Customers are charged again when they retry a payment
  - The last page of the list is always blank
  - Check for null before reading the shipping address
  - Quote file paths that contain spaces on Windows
  - The dialog stays open after pressing cancel
  - Stale values are still shown after the form is reset
  - Close the connection when the request is aborted
  - Only send the reminder if the account still exists
  - The worker stops picking up jobs after a reconnect
  - The service is very slow and runs out of connections under load
  - 购物车为空时结算接口返回 500
  - 上次发版后用户会莫名其妙掉线
  - 部分发票的合计金额差一分钱
  - 点击保存按钮后页面没有任何变化
  - 重试支付时用户被重复扣款
  - 列表翻到最后一页总是空白
  - 读取收货地址前先判空
  - 弹窗点了取消仍然不关闭
  - 表单重置后还显示旧的值
  - 小屏幕下按钮样式被挤变形
  - 切换标签页时回调没有触发
  - 高并发下库存被扣成负数
