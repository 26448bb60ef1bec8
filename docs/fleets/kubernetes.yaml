apiVersion: v1
kind: ConfigMap
metadata:
  name: realm-policy
data:
  policy.toml: |
    mode = "required"
    maxMemoryMiB = 3072
---
apiVersion: batch/v1
kind: Job
metadata:
  name: agent
spec:
  backoffLimit: 0
  activeDeadlineSeconds: 1800
  ttlSecondsAfterFinished: 86400
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: agent
          # With realm, the agent, git and the project's toolchain.
          image: registry.example.com/agent:1.0.0
          workingDir: /workspace
          command:
            - sh
            - -ec
            - |
              # Only the audit log goes to standard output.
              exec 3>&1 1>&2
              trap 'cat "$HOME"/.local/state/realm/workspaces/*/audit.jsonl >&3' EXIT
              git clone "$REPOSITORY" project && cd project
              mkdir -p "$HOME/.config/realm" && cp /policy/policy.toml "$HOME/.config/realm"
              realm doctor
              realm allow net npm
              realm run -- claude --print --dangerously-skip-permissions "$TASK"
          env:
            - {name: HOME, value: /home/agent}
            - {name: REPOSITORY, value: "https://git.example.com/your-org/project.git"}
            - {name: TASK, value: Make the tests pass.}
            - name: ANTHROPIC_API_KEY
              valueFrom:
                secretKeyRef: {name: model, key: api-key}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: "1", memory: 4Gi}
            limits: {memory: 4Gi}
          volumeMounts:
            - {name: policy, mountPath: /policy, readOnly: true}
            - {name: workspace, mountPath: /workspace}
            - {name: home, mountPath: /home/agent}
            - {name: temp, mountPath: /tmp}
      volumes:
        - {name: policy, configMap: {name: realm-policy}}
        - {name: workspace, emptyDir: {}}
        - {name: home, emptyDir: {}}
        - {name: temp, emptyDir: {}}
