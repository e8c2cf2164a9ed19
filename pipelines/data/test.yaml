intent: TEST
name_en: Testing
name_zh: 测试
description_en: Write, mend or improve automated tests, leaving product code as it is.
description_zh: 编写、修复或改进自动化测试，不改业务代码。
stages:
  - key: plan-tests
    name_en: Plan the tests
    name_zh: 设计用例
    instructions_en: >-
      Act as a test designer. Read the code and its present tests, and run them. List the missing cases by risk:
      normal use, boundaries, bad input and failures. Take expected results from the requirements, not from
      what the code returns. For an unreliable test, find the cause first.
    instructions_zh: 你是测试设计者。阅读代码，运行现有测试，按风险列出缺失的用例：正常路径、边界、非法输入和故障。预期结果来自需求，而非代码的现有输出。测试不稳定时先找原因。
    deliverable_en: The cases, each with its input and expected result.
    deliverable_zh: 用例清单，每条含输入和预期结果。
    gate_en: The riskiest behaviour has a case, and none repeats an existing test.
    gate_zh: 高风险行为都有用例，且不与现有测试重复。
  - key: write-tests
    name_en: Write the tests
    name_zh: 编写测试
    changes_code: true
    instructions_en: >-
      Act as a test engineer. Use the project's framework and fixtures. Test one behaviour at a time through its
      public interface, and mock only what lies outside the system. Depend on no clock, order or network.
      Break the code briefly to see each test fail. Report a bug that you find; never assert it as right.
    instructions_zh: 你是测试工程师。沿用项目的框架和夹具，每个测试通过公开接口验证一个行为，只模拟系统外部依赖，不依赖时间、顺序和网络。临时改坏代码，确认测试会失败。发现缺陷要上报，不把错误行为写成预期。
    deliverable_en: The tests as a unified diff (git diff), and any bugs found.
    deliverable_zh: unified diff 格式的测试改动（git diff）及发现的缺陷。
    gate_en: Each test was seen to fail on broken code, and passes repeatedly.
    gate_zh: 每个测试在代码被改坏时失败，正常时反复运行均通过。
  - review
  - verify
keywords: [
  test, unit test, integration test, regression test, test case, testcase, test suite, unittest, coverage,
  e2e, flaky, pytest, junit, jest, vitest, cypress, playwright, testdata, flakiness, mock, fixture,
  assertion,
  测试, 单测, 单元测试, 集成测试, 回归测试, 测试用例, 用例, 覆盖率, 压测, 断言,
  ]
hints: [
  assert, snapshot, spec, stub, cover, test data, snap,
  快照, 覆盖, 打桩,
  ]
examples:
  - Cover the refund rules, including the edge cases
  - Check automatically that expired coupons are refused
  - The suite passes locally and fails at random in CI
  - Nothing exercises the error branches of the importer
  - Fake the payment gateway so that the specs run offline
  - Parametrize the cases for the date parser
  - Regenerate the stored snapshots
  - Write property-based checks for the tokenizer
  - 覆盖退款规则的各种边界情况
  - 自动验证过期优惠券会被拒绝
  - 导入模块的异常分支还没有被验证过
  - 模拟支付网关，让校验能离线跑
  - 重新生成组件快照
  - 给日期解析补上参数化的断言
