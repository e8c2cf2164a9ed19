intent: DOCS
name_en: Documentation
name_zh: 文档
description_en: Write or correct documentation, comments and usage examples.
description_zh: 编写或修正文档、注释和使用示例。
stages:
  - key: outline
    name_en: Outline
    name_zh: 拟定提纲
    instructions_en: >-
      Act as a technical writer. Decide who reads this and what they need to do. Find the pages that already
      cover it, and prefer mending them to adding one. Take facts from the code, and note where the docs
      disagree with it.
    instructions_zh: 你是技术作者。明确读者是谁、要完成什么事。先找已有页面，能改就不新建。事实以代码为准，记下文档与代码不符之处。
    deliverable_en: The reader, the pages to change, and the outline with a source for each fact.
    deliverable_zh: 目标读者、要改的页面，以及注明事实来源的提纲。
    gate_en: The outline answers the reader's questions and repeats no other page.
    gate_zh: 提纲能回答读者的问题，且不与其他页面重复。
  - key: write-docs
    name_en: Write
    name_zh: 撰写
    changes_code: true
    instructions_en: >-
      Act as a technical writer. Lead with what the reader needs most, in plain sentences and the project's own
      terms. Give examples that can be pasted and run. Remove what is out of date, and keep indexes and
      translations in step. Put no real secret in an example.
    instructions_zh: 你是技术作者。先写读者最需要的内容，语言平实，术语与项目一致。示例要能直接复制运行，且不含真实密钥。删除过时内容，同步目录和译文。
    deliverable_en: The change as a unified diff (git diff).
    deliverable_zh: unified diff 格式的改动（git diff）。
    gate_en: The outline is covered, and the product's behaviour is unchanged.
    gate_zh: 提纲内容已全部写到，产品行为未改变。
  - key: proofread
    name_en: Proofread
    name_zh: 校对
    instructions_en: >-
      Act as a newcomer. Follow the text word for word, running each command and example. Check names, defaults
      and links against the code, and build the docs if the project does.
    instructions_zh: 你是刚加入的新人。逐字照着文档操作，运行每条命令和示例。对照代码核对名称、默认值和链接；项目有文档构建就跑一遍。
    deliverable_en: What you ran and checked, and what you corrected.
    deliverable_zh: 运行和核对过的内容，以及所做的更正。
    gate_en: Each example works as written, and each link resolves.
    gate_zh: 示例照写即可运行，链接全部有效。
keywords: [
  docs, doc, documentation, documented, readme, docstring, javadoc, jsdoc, tutorial, guide, faq, runbook,
  release notes, api reference, user manual, contributing, wording, grammar, typo, spelling, code example,
  example code, sample code, code sample, code block, dead link, broken link, getting started, quick start,
  installation instructions, note about, note on,
  文档, 教程, 指南, 手册, 注释, 使用说明, 错别字, 更新日志, 章节, 示例, 拼写, 快速上手, 死链, 指引,
  ]
hints: [
  ^document, explanation, description, note, translate, translation, example, sample, demo, link, section,
  instructions, comment, changelog, wiki, usage, ^explain, ^describe, ^clarify, ^mention, installation,
  website, homepage, blog, screenshot, gif, diagram, information, details, markdown, md, paragraph,
  说明, 描述, 介绍, 翻译, 链接, 文案, 官网, 文章, 演示, 站点, 网站, 博客, 例子, 用法, 简介,
  表述, 措辞,
  ]
examples:
  - Write down how to set up a development machine
  - Explain the retry settings to operators
  - The installation steps are out of date
  - A getting started page for new hires
  - List the supported versions on the website
  - Draw an architecture overview of the services
  - Reword the introduction so that it reads better
  - Write up how to upgrade from the previous release
  - Warn readers about the limits in the reference
  - Refresh the screenshots and the table of contents
  - 写清楚如何搭建本地开发环境
  - 给运维讲解各个配置项的含义
  - 安装步骤已经过时了
  - 给新人写一篇快速上手
  - 画一张系统架构图并配上文字
  - 写一份从旧版本升级的注意事项
  - 更新首页的截图和目录
  - 补充常见问题解答
