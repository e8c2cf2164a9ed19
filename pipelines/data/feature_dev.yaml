intent: FEATURE_DEV
name_en: Feature development
name_zh: 功能开发
description_en: Add new behaviour, or change what the product does on purpose.
description_zh: 新增功能，或有意改变产品的现有行为。
stages:
  - key: clarify
    name_en: Clarify
    name_zh: 澄清需求
    instructions_en: >-
      Act as an analyst. Read the anchors and the code that the task touches. Turn the task into testable
      acceptance criteria, with failure cases, and say what is out of scope. State small assumptions and go on;
      ask, and report blocked, only when a wrong guess would be costly.
    instructions_zh: 你是需求分析师。阅读锚点和相关代码，把任务写成可测试的验收标准（含失败场景），并划定不做的范围。小的假设写明后继续；猜错代价大时才提问并上报 blocked。
    deliverable_en: Numbered acceptance criteria, assumptions and non-goals.
    deliverable_zh: 带编号的验收标准、假设和不做的事项。
    gate_en: Each criterion can be checked, and together they cover the task.
    gate_zh: 每条标准都可检验，合起来覆盖整个任务。
  - key: design
    name_en: Design
    name_zh: 设计
    instructions_en: >-
      Act as the architect. Find how the code base already does similar things, and reuse it. Choose the
      simplest design that meets the criteria. Cover interfaces, data changes, permissions, compatibility and
      the line's pitfalls.
    instructions_zh: 你是架构师。先找代码库里的同类实现并复用，选择满足验收标准的最简方案。考虑接口、数据变更、权限、兼容性和产品线的已知坑。
    deliverable_en: The files and interfaces to change, the risks, and the test plan.
    deliverable_zh: 要改的文件和接口、风险及测试计划。
    gate_en: Each criterion maps to a change and a test, and data changes have a way back.
    gate_zh: 每条标准都有对应的改动和测试，数据变更可回退。
  - key: implement
    name_en: Implement
    name_zh: 实现
    changes_code: true
    instructions_en: >-
      Act as the developer. Read the surrounding code first, then work in small steps that keep the tests
      passing, following the line's conventions and rules. Test new behaviour, validate input, and update the
      docs that it affects. Leave no stubs, and add nothing that wasn't asked for.
    instructions_zh: 你是开发工程师。先读周边代码，遵守产品线约定和规则，小步实现并保持测试通过。为新行为写测试，校验输入，同步相关文档。不留占位代码，不做任务之外的事。
    deliverable_en: The change as a unified diff (git diff), with its tests.
    deliverable_zh: unified diff 格式的改动（git diff），含测试。
    gate_en: Everything asked for works, and a test covers each new behaviour.
    gate_zh: 要求的内容全部可用，每个新行为都有测试。
  - review
  - verify
  - retrospect
keywords: [
  new feature, feature request, feat, user story, add support,
  新功能, 新特性, 新需求, 功能开发,
  ]
hints: [
  ^add, ^implement, ^support, ^introduce, create, develop, allow, enable, provide, expose, integrate, offer,
  new, feature, option, parameter, ability, configurable, customize, customizable, be able to, test mode,
  a/b test,
  ^新增, ^增加, ^添加, ^支持, ^实现, ^开发, 新建, 接入, 对接, 集成, 提供, 允许, 引入, 加上,
  加一个, 加个, 做一个, 功能, 特性, 需求, 自定义, 完成, 适配, 能力,
  ]
examples:
  - Let customers sign in with a one-time code
  - Users should be able to filter orders by date range
  - We need an endpoint that lists a customer's invoices
  - Send an email when a shipment leaves the warehouse
  - Show a progress bar while files upload
  - A dark theme for the dashboard
  - Make the retry count a setting
  - Accept a list of addresses as well as a single one
  - Bulk import of products from a spreadsheet
  - A command line flag that prints the result as JSON
  - Give admins a page for managing coupons
  - Emit an event when the selection changes
  - 让用户可以用短信验证码登录
  - 订单列表可以按日期范围筛选
  - 需要一个查询客户发票的接口
  - 发货后给用户发送通知
  - 上传文件时展示进度条
  - 管理后台的深色主题
  - 重试次数改为可配置
  - 从表格批量导入商品
  - 给运营做一套优惠券管理页面
  - 选中项变化时对外抛出事件
