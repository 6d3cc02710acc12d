# Scores the Shopkeeper against a set of cases. The cases are records, a matrix asks the agent each question, and each
# score is a row, so runs of the evaluation can be compared in SQL.
kind: workflow
name: evaluate-shopkeeper
steps:
  # With min_success: 0, a turn that fails is one wrong answer, and the evaluation goes on.
  - id: answers
    matrix:
      rows: select name, question, expected from entities.eval_case order by name
      template: { agent: Shopkeeper, input: "{{item.question}}" }
      concurrency: 5
      min_success: 0

  - id: score
    needs: [answers]
    sql:
      write: true
      statement: |
        insert into entities.eval_score (evaluation, case_name, answer, passed)
        select {{run.$id}}, item ->> 'name', coalesce(result #>> '{}', error),
          coalesce(result #>> '{}' ~* (item ->> 'expected'), false)
        from p8.matrix_results({{run.$id}}, 'answers')

  - id: totals
    needs: [score]
    sql: |
      select count(*) as cases, count(*) filter (where passed) as passed,
        coalesce(array_agg(case_name order by case_name) filter (where not passed), '{}') as failed
      from entities.eval_score where evaluation = {{run.$id}}::text
output: "{{steps.totals.result.0}}"
---
kind: agent
name: EvalCase
description: A question, and what a right answer has in it.
properties:
  name: { type: string }
  question: { type: string }
  expected: { type: string, description: A regular expression that a right answer matches. }
required: [name, question, expected]
---
kind: agent
name: EvalScore
description: How the agent did on one case, in one run of the evaluation.
properties:
  evaluation: { type: string, description: The run's id. }
  case_name: { type: string }
  answer: { type: string }
  passed: { type: boolean }
required: [evaluation, case_name, passed]
key: [evaluation, case_name]
